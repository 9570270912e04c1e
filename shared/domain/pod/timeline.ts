import type { TimelineEntry } from '../../contract.ts';
import { MINUTE } from '../../lib/time.ts';
import { createdAtOf, type JudgedPodRecord, type PodRecord } from '../records/pod.ts';

const TIMELINE_HEAD = 6;
const TIMELINE_TAIL = 26;

/** A flapping pod keeps how it began and how it goes now, and loses the middle. */
export function extendTimeline(timeline: TimelineEntry[], entry: TimelineEntry): TimelineEntry[] {
  const previous = timeline.at(-1);
  const at = previous && Date.parse(previous.at) > Date.parse(entry.at) ? previous.at : entry.at;
  const all = [...timeline, { ...entry, at }];
  return all.length > TIMELINE_HEAD + TIMELINE_TAIL
    ? [...all.slice(0, TIMELINE_HEAD), ...all.slice(-TIMELINE_TAIL)]
    : all;
}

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
