/** `explain --log`: a log from a file, read as the service reads the one that it saves. */

import type { Verdict } from '../shared/contract.ts';
import { readLog } from '../shared/domain/logs/read-log.ts';
import { logSource } from '../shared/domain/pod/saved-log.ts';
import { takeLog } from '../shared/domain/pod/take-log.ts';
import { DEFAULT_LOG_TAIL, DEFAULT_RULES } from '../shared/domain/settings/pools.ts';
import type { Pool } from '../shared/domain/settings/types.ts';
import type { PodFacts } from '../shared/domain/snapshots/facts.ts';
import type { Judgement } from '../shared/domain/verdict/judge.ts';
import { toCause } from '../shared/domain/verdict/outcome.ts';
import { UsageError } from '../shared/lib/errors.ts';
import { InputError } from './limits.ts';
import type { InputLine } from './read-objects.ts';
import { nameOfInput, readRawText } from './read-text.ts';

export interface GivenLog {
  fromLog: PodFacts['fromLog'];
  logLine: string | null;
}

export async function readGivenLog(
  file: string,
  facts: PodFacts,
  judgement: Judgement,
  pool: Pool | undefined,
): Promise<GivenLog> {
  const text = await readRawText(file).catch((error) => {
    throw error instanceof InputError ? new UsageError(`${nameOfInput(file)} ${error.message}`) : error;
  });
  const { tail, shows } = takeLog(
    // A log that was copied from a web page has other spaces.
    text.replaceAll('\u00a0', ' '),
    { ...DEFAULT_RULES, redact: [], ...pool, logTail: pool?.logTail || DEFAULT_LOG_TAIL },
    judgement.runner,
  );
  if (tail === undefined)
    throw new UsageError(`The redact patterns of the pool ${pool?.name} ran out of time on this log.`);
  const container = logSource(facts, judgement)?.container.name ?? '';
  const hasPassed = shows.script === 0 || judgement.verdict.work === 'succeeded';
  return { fromLog: { container, ...shows }, logLine: hasPassed ? null : readLog(tail).line };
}

/** The pod that a log alone stands for. All that is known of it is that it failed. */
export const UNNAMED: InputLine = {
  object: {
    kind: 'Pod',
    metadata: { namespace: 'default', name: 'unnamed' },
    spec: { restartPolicy: 'Never', containers: [{ name: 'unnamed' }] },
    status: {
      phase: 'Failed',
      containerStatuses: [{ name: 'unnamed', state: { terminated: { reason: 'Error' } } }],
    },
  },
};

/** Takes back what only the stand-in says. */
export function asLogAlone(verdict: Verdict, logLine: string | null): Verdict {
  const meaning = verdict.summary.replace(/^Container unnamed failed\. ?/, '');
  const hint = verdict.hint?.replace(/ ?Read its log: kubectl -n default logs unnamed.*$/, '');
  const known = { ...verdict, requests: null, lastKnown: null };
  if (meaning) return { ...known, summary: meaning, hint: hint || null };
  const addPod = 'Its pod may say more: kubectl get pod NAME -o json | podvigil explain -f - --log LOG';
  return logLine
    ? { ...known, summary: 'The log shows an error of no kind that podvigil knows.', hint: addPod }
    : {
        ...known,
        cause: toCause({ kind: 'unknown' }),
        work: 'unknown',
        summary: 'No line at the end of the log speaks of a failure.',
        hint: addPod,
      };
}
