import type { HistoryEntry, State, Verdict } from '../contract.ts';
import { iso } from '../lib/time.ts';
import type { Deps } from './deps.ts';

const RECORDED: State[] = ['terminating', 'stuck', 'lost', 'failed', 'succeeded', 'gone'];

export const belongsInHistory = ({ state, pool }: Verdict): boolean =>
  pool !== null && RECORDED.includes(state);

/** One entry for each pod and state, so that neither a repeat nor a flapping pod adds any. */
export async function writeHistory(
  { store, config, clock }: Deps,
  event: HistoryEntry['event'],
  pod: Verdict,
  at: number,
): Promise<void> {
  const expiresAt = clock.now() + config.historyFor;
  await store.history.update(`${pod.uid}|${event === 'state' ? pod.state : event}`, (old) => ({
    at: old?.pod.since === pod.since ? old.at : iso(at),
    event,
    pod,
    expiresAt,
  }));
}
