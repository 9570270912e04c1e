import type { CauseKind, Verdict } from '../../contract.ts';
import { matches } from '../labels/selector.ts';
import type { SinkConfig } from '../settings/types.ts';
import { isHarmless } from '../verdict/outcome.ts';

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
const takesCause = ({ causes, per, interruptions }: SinkConfig, verdict: Verdict) =>
  (interruptions &&
    verdict.cause?.kind === 'deleted' &&
    verdict.work === 'interrupted' &&
    verdict.job !== null) ||
  causes.some((kind) => kind === rootKindOf(verdict) || (per === 'pod' && kind === verdict.cause?.kind));

/** A start that is merely slow, or a pod that is only unready for a while, is nobody's incident. A crash is. */
export function isTrouble(verdict: Verdict): boolean {
  const { state, cause } = verdict;
  if (cause === null || state === 'starting' || state === 'ready' || isHarmless(verdict)) return false;
  return state !== 'unready' || cause.exitCode !== null;
}

/** These receivers keep an alert open until they are told that it is over. */
export const isPager = ({ type }: SinkConfig): boolean => type === 'pagerduty' || type === 'alertmanager';

export const isChat = ({ type }: SinkConfig): boolean =>
  type === 'slack' || type === 'discord' || type === 'teams';

/** Trouble that lasts until someone acts, and so keeps an incident open. */
export const isOngoing = ({ state }: Verdict): boolean => state === 'stuck' || state === 'lost';

export function matchesSink(sink: SinkConfig, verdict: Verdict): boolean {
  const { state, cause } = verdict;
  if (!isInScope(sink, verdict) || (cause && !takesCause(sink, verdict))) return false;
  if (sink.per === 'incident') return isTrouble(verdict) && (sink.states?.includes(state) ?? true);
  if ((isPager(sink) || isChat(sink)) && isHarmless(verdict) && !sink.states) return false;
  // A receiver of pods' events may take each for a pod that exists.
  if (verdict.placeholder && !sink.causes.includes('not-created')) return false;
  return sink.states ? sink.states.includes(state) : cause !== null && state !== 'starting';
}
