import { EXIT } from '../../../exit.ts';
import type { ClientFlags } from '../../../flags.ts';
import { show } from '../../../output/terminal.ts';
import type { Check, Diagnosis } from '../check.ts';
import { format } from '../doctor.ts';
import { checkAlarms } from './alarms.ts';
import { checkConcurrency } from './concurrency.ts';
import { checkAccessEntries, checkEks } from './eks.ts';
import { checkQueues } from './queues.ts';
import { checkSecrets } from './secrets.ts';
import { cannotCheck, checkStatus, readStack, type Stack } from './stack.ts';
import { checkWatcher } from './watcher.ts';

const CHECKS: [Check['name'], (stack: Stack) => Promise<Diagnosis | Diagnosis[]>][] = [
  ['lambda', checkConcurrency],
  ['eks', checkEks],
  ['access', checkAccessEntries],
  ['secrets', checkSecrets],
  ['queues', checkQueues],
  ['alarms', checkAlarms],
  ['watcher', checkWatcher],
];

/** Checks a deployed stack with the caller's AWS credentials. It changes nothing. */
export async function checkStack(name: string): Promise<Check[]> {
  const stack = await readStack(name);
  const status: Check = { name: 'stack', ...checkStatus(stack) };
  if (status.status === 'fail') return [status];
  const found = await Promise.all(
    CHECKS.map(async ([name, check]) =>
      [await check(stack).catch(cannotCheck)].flat().map((finding): Check => ({ name, ...finding })),
    ),
  );
  return [status, ...found.flat()];
}

export async function doctorStack(name: string, flags: ClientFlags): Promise<void> {
  const checks = await checkStack(name);
  show(flags, { checks }, () => checks.map(format).join('\n'));
  if (checks.some(({ status }) => status === 'fail')) process.exitCode = EXIT.failure;
}
