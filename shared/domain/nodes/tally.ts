import type { CauseKind, Verdict } from '../../contract.ts';
import { digest } from '../../lib/digest.ts';
import { DAY, HOUR, MINUTE } from '../../lib/time.ts';
import { gangOf } from '../owners/gangs.ts';
import { isDoomed, isOver } from '../verdict/outcome.ts';

/** What has lately ended on a node: the deaths that can be its fault, and the successes. */

export const WINDOW = DAY;
const MAX_DEATHS = 50;
/** The pods that one outage takes are reported within about this long. */
const ONE_OUTAGE = 15 * MINUTE;

export interface Blame {
  /** The job, or for an outage of the whole node `outage`. */
  of: string;
  kind: CauseKind;
  at: number;
}

export interface Tally {
  deaths: Blame[];
  /** By the number of the hour since 1970. */
  successes: Record<string, number>;
  expiresAt: number;
}

const OUTAGE = 'outage';

/** Undefined if the verdict says nothing against its node. A job's own error, a delete and a spot loss never do. */
export function blameIn(
  { state, cause, retryable, owner, namespace, labels, job, uid }: Verdict,
  at: number,
): Blame | undefined {
  if (!cause || !isDoomed(state)) return undefined;
  const { kind } = cause;
  if (kind === 'node-lost' || (kind === 'evicted' && cause.by === 'kubelet' && retryable))
    return { of: OUTAGE, kind, at };
  // A node that is only full refuses pods too.
  const isBroken =
    kind === 'node-fault' ||
    kind === 'network' ||
    (kind === 'rejected' && !/^(OutOf|Node|Taint)/.test(cause.reason ?? ''));
  const gang = gangOf(namespace, { labels })?.id;
  const work = gang ?? (owner ? `${owner.kind}/${owner.name}` : (job?.url ?? job?.name ?? uid));
  return isBroken ? { of: digest(namespace, work).slice(0, 8), kind, at } : undefined;
}

export const isSuccess = ({ work, state, cause }: Verdict): boolean =>
  work === 'succeeded' || work === 'ended' || (cause?.kind === 'completed' && isOver(state));

/** `since` is when the machine came, since a name may be given to another. */
export function recent(tally: Tally | undefined, now: number, since = 0): Tally {
  const from = Math.max(now - WINDOW, since);
  return {
    deaths: tally?.deaths.filter(({ at }) => at >= from) ?? [],
    successes: Object.fromEntries(
      Object.entries(tally?.successes ?? {}).filter(([hour]) => (Number(hour) + 1) * HOUR > from),
    ),
    expiresAt: now + WINDOW,
  };
}

/** Undefined if that job or that outage has been counted. */
export function withDeath(stored: Tally | undefined, blame: Blame, now: number): Tally | undefined {
  const tally = recent(stored, now);
  const isCounted = tally.deaths.some(
    ({ of, at }) => of === blame.of && (of !== OUTAGE || Math.abs(at - blame.at) < ONE_OUTAGE),
  );
  return isCounted ? undefined : { ...tally, deaths: [...tally.deaths, blame].slice(-MAX_DEATHS) };
}

export function withSuccess(stored: Tally | undefined, now: number): Tally {
  const tally = recent(stored, now);
  const hour = Math.floor(now / HOUR);
  return { ...tally, successes: { ...tally.successes, [hour]: (tally.successes[hour] ?? 0) + 1 } };
}

export const successesIn = ({ successes }: Tally): number =>
  Object.values(successes).reduce((a, b) => a + b, 0);
