import type { CauseKind, Verdict } from '../../contract.ts';
import { matches } from '../settings/selector.ts';
import type { SinkConfig } from '../settings/types.ts';

/** Which pods a sink wants to hear of. */

export const isInScope = (sink: SinkConfig, { pool, namespace, team, labels }: Verdict): boolean =>
  pool !== null &&
  (sink.pools?.includes(pool) ?? true) &&
  (sink.namespaces?.includes(namespace) ?? true) &&
  (sink.teams?.some((each) => each === team) ?? true) &&
  matches(sink.selector ?? [], labels);

/** The cause that a pod is routed and grouped under: its peer's, if it was stopped because that one failed. */
export const rootKindOf = (verdict: Verdict | undefined): CauseKind | undefined =>
  verdict?.cause?.peer?.kind ?? verdict?.cause?.kind;

/** A pod's own event still reads `peer-failed`, so a sink of those may also ask for it by that name. */
const takesCause = ({ causes, per }: SinkConfig, verdict: Verdict) =>
  causes.some((kind) => kind === rootKindOf(verdict) || (per === 'pod' && kind === verdict.cause?.kind));

/** A start that is merely slow, or a pod that is only unready for a while, is nobody's incident. A crash is. */
export const isTrouble = ({ state, cause }: Verdict): boolean =>
  cause !== null &&
  state !== 'starting' &&
  state !== 'ready' &&
  (state !== 'unready' || cause.exitCode !== null);

/** Trouble that lasts until someone acts, and so keeps an incident open. */
export const isOngoing = ({ state }: Verdict): boolean => state === 'stuck' || state === 'lost';

export function matchesSink(sink: SinkConfig, verdict: Verdict): boolean {
  const { state, cause } = verdict;
  if (!isInScope(sink, verdict) || (cause && !takesCause(sink, verdict))) return false;
  if (sink.per === 'incident') return isTrouble(verdict) && (sink.states?.includes(state) ?? true);
  // A receiver of pods' events may take each for a pod that exists.
  if (verdict.placeholder && !sink.causes.includes('not-created')) return false;
  return sink.states ? sink.states.includes(state) : cause !== null && state !== 'starting';
}
