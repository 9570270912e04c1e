import type { GroupWait, Outcome, PodWait, Verdict } from '../../client/index.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { formatDuration, iso, SECOND } from '../../shared/lib/time.ts';
import { clientFor } from '../client.ts';
import { asNumber, asTime, CliCommand } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ClientFlags, PodFilterFlags } from '../flags.ts';
import { clientFlags, podFilterFlags } from '../flags.ts';
import { printError, printJson, printStatus, progressLine } from '../output/terminal.ts';
import { podName, summaryWithHint } from '../output/verdict.ts';

interface Flags extends ClientFlags, PodFilterFlags {
  for: 'ready' | 'stopped';
  timeout: number;
  pool?: string;
  count?: number;
  uid?: string;
  notUid?: string;
  createdAfter?: number;
}

const EXIT_CODES: Record<Outcome, number> = { met: 0, doomed: EXIT.failure, timeout: EXIT.timeout };

export const waitCommand = new CliCommand(
  'wait [NAMESPACE/NAME]',
  'wait for a pod or a group, and fail the moment it is doomed',
)
  .examples(
    'podvigil wait ml/train-0 --timeout 20m',
    'podvigil wait ci/runner-0 --for stopped',
    'podvigil wait --pool training -l job=llama --count 8',
  )
  .with(clientFlags, podFilterFlags)
  .choice('--for <goal>', 'what to wait for', ['ready', 'stopped'], 'ready')
  .duration('--timeout <duration>', 'when to give up', '30m')
  .option('--pool <pool>', 'wait for a group of this pool')
  .option('--count <count>', 'how many of the group must be ready (default: 1)', asNumber(1, 5000))
  .option('--uid <uid>', 'only the pod with this UID')
  .option('--not-uid <uid>', 'pass over the predecessor with this UID')
  .option('--created-after <time>', 'pass over older pods', asTime)
  .action(wait);

const stateLine = (pod: Verdict) => `${podName(pod)} is ${pod.state}. ${pod.summary}`;

const describe = (answer: PodWait | GroupWait, name: string | undefined, count = 1) =>
  'pods' in answer
    ? `${answer.pods.filter(({ state }) => state === 'ready').length} of ${count} pods are ready.`
    : answer.pod
      ? stateLine(answer.pod)
      : `${name} has not been seen in any pool.`;

async function wait(given: string | undefined, flags: Flags): Promise<void> {
  const { pool, count, namespace, selector } = flags;
  const name = given && namespace && !given.includes('/') ? `${namespace}/${given}` : given;
  if (name ? pool || count || selector : !pool)
    throw new UsageError('wait takes either NAMESPACE/NAME, or --pool with -l and --count.');
  if (pool && (flags.for !== 'ready' || flags.uid || flags.notUid))
    throw new UsageError('--for stopped, --uid and --not-uid are for one pod, not for a group.');

  const began = Date.now();
  const elapsed = () => formatDuration(Math.round((Date.now() - began) / SECOND) * SECOND);
  const options = {
    ...flags,
    createdAfter: flags.createdAfter === undefined ? undefined : iso(flags.createdAfter),
    onWarning: printError,
    onProgress:
      progressLine &&
      ((answer: PodWait | GroupWait) =>
        progressLine?.(oneLine(`${elapsed()}  ${describe(answer, name, count)}`))),
  };
  const client = clientFor(flags);
  const answer = await (name ? client.wait(name, options) : client.waitForGroup(pool ?? '', options)).finally(
    () => progressLine?.(''),
  );

  const culprit = 'pods' in answer ? answer.pods[0] : answer.pod;
  if (flags.output === 'json') printJson({ ...answer, resume: undefined });
  if (answer.outcome === 'met') printStatus(oneLine(describe(answer, name, count)));
  else if (answer.outcome === 'doomed' && culprit) printError(summaryWithHint(culprit, stateLine(culprit)));
  else if (answer.stale)
    printError(
      `timed out after ${formatDuration(flags.timeout)}: podvigil is out of touch with the cluster, and cannot vouch for any pod.`,
    );
  else printError(`timed out after ${formatDuration(flags.timeout)}. ${describe(answer, name, count)}`);
  process.exitCode = EXIT_CODES[answer.outcome];
}
