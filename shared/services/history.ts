import type { HistoryEntry, Verdict } from '../contract.ts';
import type { JudgedPodRecord } from '../domain/records/pod.ts';
import { isDoomed } from '../domain/verdict/judge.ts';
import { iso } from '../lib/time.ts';
import type { Deps } from './deps.ts';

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
    counted: true,
  }));
}

/** Records a pod's present state, and says whether that state is one that the history keeps. */
export async function recordState(deps: Deps, { verdict, timeline }: JudgedPodRecord): Promise<boolean> {
  if (verdict.pool === null || !isDoomed(verdict.state)) return false;
  const at = Math.min(deps.clock.now(), Date.parse(timeline.at(-1)?.at ?? verdict.since));
  await writeHistory(deps, 'state', verdict, at);
  return true;
}
