/** When a pod's CI system is to be asked about it. */

import type { Verdict } from '../../contract.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/time.ts';
import type { CiProgress, PodRecord } from '../records/pod.ts';
import type { Config } from '../settings/types.ts';
import { isDeath } from '../verdict/outcome.ts';
import { placeOf } from './place.ts';

/** Setting `ci` up must not bring last week's jobs back. */
const TOO_OLD_TO_ASK = HOUR;
export const GIVE_UP_AFTER = DAY;

/** All of a verdict that a comment or a decision rests on. */
export const readingOf = ({ work, cause, retryable }: Verdict): string =>
  `${work} ${cause?.kind} ${retryable}`;

/** A disruption that comes after a script has passed may still cut the rest of its job short. */
const mayBeCutShort = ({ work, cause }: Verdict) =>
  work === 'succeeded' && cause !== null && cause.kind !== 'completed' && cause.kind !== 'deleted';

export const isWorthAsking = (verdict: Verdict): boolean =>
  verdict.work === 'unknown' || isDeath(verdict) || mayBeCutShort(verdict);

export function ciProgressOf(
  { ci, quiet, ended }: PodRecord,
  verdict: Verdict,
  config: Config,
  now: number,
): CiProgress | undefined {
  const reading = readingOf(verdict);
  if (!ci?.entry && !(isWorthAsking(verdict) && placeOf(config, verdict))) return undefined;
  if (ci) return { ...ci, reading };
  return quiet || (ended?.at ?? now) < now - TOO_OLD_TO_ASK ? undefined : { reading, since: now };
}

/** Often at first, and then within 25 s for as long as a CI system usually takes to miss a runner. */
export function nextLookAt(since: number, now: number): number {
  const age = now - since;
  const wait = age < 12 * MINUTE ? Math.min(25 * SECOND, age / 2) : Math.min(5 * MINUTE, age / 10);
  return now + Math.round(Math.max(2 * SECOND, wait));
}

/** Longer than a lost node takes to be noticed by default. */
const DEATH_IS_SEEN_WITHIN = 10 * MINUTE;

/** For a pod whose job has failed: podvigil has yet to see its end, or to pass that on. */
export function mayYetJoin({ ci, verdict }: PodRecord, failedAt: number, now: number): boolean {
  if (ci) return !ci.entry && ci.reading !== ci.passedOn;
  return verdict?.work === 'running' && now < failedAt + DEATH_IS_SEEN_WITHIN;
}
