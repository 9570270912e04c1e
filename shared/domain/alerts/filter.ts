import type { Verdict } from '../../contract.ts';
import type { SinkConfig } from '../settings/types.ts';

/** Which pods a sink wants to hear of. */

export const isInScope = (sink: SinkConfig, { pool, namespace }: Verdict): boolean =>
  pool !== null && (sink.pools?.includes(pool) ?? true) && (sink.namespaces?.includes(namespace) ?? true);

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
  if (!isInScope(sink, verdict) || (cause && !sink.causes.includes(cause.kind))) return false;
  if (sink.per === 'incident') return isTrouble(verdict) && (sink.states?.includes(state) ?? true);
  return sink.states ? sink.states.includes(state) : cause !== null && state !== 'starting';
}
