import type { PlaybackCluster } from '../../shared/adapters/playback/playback-cluster.ts';
import { integer, isObject, type Json, object } from '../../shared/lib/json.ts';
import { iso, parseTime, SECOND, sleep } from '../../shared/lib/time.ts';

export interface RecordedEvent {
  at: number;
  type: string;
  object: Json;
}

/** Moves a recording to begin at `start`, with every time inside it, and makes it `speed` times as fast. */
export function shift(lines: RecordedEvent[], start: number, speed = 1): RecordedEvent[] {
  const first = lines[0]?.at ?? start;
  const last = lines.at(-1)?.at ?? first;
  // Only the recorded span is squeezed: a node that had been up for an hour still has.
  const move = (time: number) =>
    Math.round(
      start +
        (Math.min(Math.max(time, first), last) - first) / speed +
        Math.min(0, time - first) +
        Math.max(0, time - last),
    );

  const moveAll = (value: unknown, key?: string, parent?: Json): unknown => {
    if (Array.isArray(value)) return value.map((item) => moveAll(item));
    if (isObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([name, item]) => [
          name,
          name === 'labels' ? item : moveAll(item, name, value),
        ]),
      );
    const time = typeof value === 'string' && value.includes('T') ? parseTime(value) : undefined;
    if (!time || time < 0) return value;
    const grace =
      key === 'deletionTimestamp' ? (integer(parent?.deletionGracePeriodSeconds) ?? 0) * SECOND : 0;
    return iso(move(time - grace) + grace);
  };
  return lines.map((line) => ({ ...line, at: move(line.at), object: object(moveAll(line.object)) }));
}

/** Of the lines that are already past, only where they left each object matters. */
export function withoutPast(lines: RecordedEvent[], now: number): RecordedEvent[] {
  const past = lines.filter(({ at }) => at < now).sort((a, b) => a.at - b.at);
  const latest = new Map(
    past.map((line) => [
      `${line.object.kind} ${object(line.object.metadata).namespace} ${object(line.object.metadata).name}`,
      line,
    ]),
  );
  return [...latest.values(), ...lines.filter(({ at }) => at >= now)];
}

/** Plays each line when its time comes. */
export async function play(
  cluster: PlaybackCluster,
  lines: RecordedEvent[],
  signal: AbortSignal,
): Promise<void> {
  for (const { at, type, object } of lines.toSorted((a, b) => a.at - b.at)) {
    if (at > Date.now()) await sleep(Math.min(at - Date.now(), 2 ** 31 - 1), signal);
    if (signal.aborted) return;
    cluster.play(type, object);
  }
}
