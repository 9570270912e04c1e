import type { Runner } from '../runners/runner.ts';
import { maskedTail } from '../secrets/mask.ts';
import type { Pool } from '../settings/types.ts';
import type { LogEvidence } from '../snapshots/facts.ts';
import { whatLogShows } from '../verdict/causes/meaning.ts';

/** What is kept of a log, and what a verdict may know of it. There is no `tail` if the `redact` patterns ran out of time. */
export function takeLog(
  text: string,
  pool: Parameters<typeof whatLogShows>[1] & Pick<Pool, 'logTail' | 'redact'>,
  runner: Runner | undefined,
): { tail: string | undefined; shows: Omit<LogEvidence, 'container'> } {
  const tail = pool.logTail ? maskedTail(text, pool.logTail, pool.redact) : '';
  return { tail, shows: { ...whatLogShows(tail ?? '', pool), script: runner?.readScript?.(text) } };
}
