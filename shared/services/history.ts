import type { HistoryEntry, Verdict } from '../contract.ts';
import type { PodWrite } from '../domain/records/pod.ts';
import { hasChanged, isDoomed } from '../domain/verdict/outcome.ts';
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
  }));
}

export async function writeStateHistory(deps: Deps, { before, after, isRetry }: PodWrite): Promise<void> {
  const { verdict, timeline } = after;
  const was = before?.verdict;
  const isNews = was?.summary !== verdict.summary || was.pool === null || hasChanged(was, verdict);
  if (verdict.pool === null || !isDoomed(verdict.state) || !(isNews || isRetry)) return;
  const at = Math.min(deps.clock.now(), Date.parse(timeline.at(-1)?.at ?? verdict.since));
  await writeHistory(deps, 'state', verdict, at);
}
