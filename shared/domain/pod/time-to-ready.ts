import { MINUTE } from '../../lib/time.ts';
import { createdAtOf, type JudgedPodRecord, type PodRecord } from '../records/pod.ts';

const NEWS_FOR = 5 * MINUTE;

/** From a pod's creation to Ready, if this very write is the first to show it ready. */
export function timeToReady(
  before: PodRecord | undefined,
  after: JudgedPodRecord,
  now: number,
): number | undefined {
  const past = before?.timeline ?? [];
  if (after.verdict.state !== 'ready' || past.some(({ state }) => state === 'ready')) return undefined;
  const readyAt = Date.parse(after.verdict.since);
  // A pod that was found at work may have been ready many times.
  const wasSeenStarting = past[0]?.state === 'starting' || past[0]?.state === 'stuck';
  const isNew = past.length === 0 && now - createdAtOf(after) < NEWS_FOR;
  return wasSeenStarting || isNew ? Math.max(0, readyAt - createdAtOf(after)) : undefined;
}
