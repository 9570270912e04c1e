import type { TimelineEntry } from '../../contract.ts';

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
