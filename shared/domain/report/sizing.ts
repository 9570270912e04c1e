/**
 * Adds spans up. The peaks of two hours or two namespaces cannot be added, but the rises and falls of their demand can.
 * So an hour keeps those of the spans that ended in it, however long before they began.
 */

import type { PoolSizing } from '../../contract.ts';
import { HOUR, iso, MINUTE, SECOND } from '../../lib/time.ts';
import type { Span } from '../records/span.ts';
import type { Pool } from '../settings/types.ts';

/** The spans of one pool that the same callers may see. */
export interface SpanTotal extends Pick<Span, 'pool' | 'namespaces'> {
  /** Demand is measured at each multiple of this many milliseconds. */
  step: number;
  /** Pairs of how many steps have passed since the last change, and by how much the demand changed. */
  changes: number[];
  /** How many waits fell into each bucket. */
  waits: Record<string, number>;
  longestWait: number;
  started: number;
  unserved: number;
}

/** An hour has as many parts as its totals need, and each says how many that is. */
export interface SizingRecord {
  totals: SpanTotal[];
  parts: number;
  expiresAt: number;
}

/** Each divides the next, so finer changes can be measured at a coarser step. */
const STEPS = [1, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR];
const MAX_CHANGES = 1000;
/** It keeps a part well under the table's size limit. */
const MAX_PART_BYTES = 200_000;
/** Each bucket of waits ends this many times later than the one before. */
const GROWTH = 1.05;

function add<Key>(sums: Map<Key, number>, key: Key, amount: number): void {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

type Change = [at: number, by: number];

/** Each change is first seen at the next multiple of `step`. */
function measured(changes: Iterable<Change>, step: number): Change[] {
  const byTime = new Map<number, number>();
  for (const [at, by] of changes) add(byTime, Math.ceil(at / step) * step, by);
  return [...byTime].filter(([, by]) => by !== 0).sort(([a], [b]) => a - b);
}

function* changesIn(totals: SpanTotal[]): Generator<Change> {
  for (const { changes, step } of totals)
    for (let i = 0, at = 0; i < changes.length; i += 2) {
      at += (changes[i] ?? 0) * step;
      yield [at, changes[i + 1] ?? 0];
    }
}

function totalOf({ pool, namespaces }: Span, spans: Span[]): SpanTotal {
  let changes = spans.flatMap(({ from, until }): Change[] => [
    [from, 1],
    [until, -1],
  ]);
  let step = 1;
  for (step of STEPS) {
    changes = measured(changes, step);
    if (changes.length <= MAX_CHANGES) break;
  }
  const waits = new Map<number, number>();
  for (const { waitedMs } of spans)
    if (waitedMs !== undefined) add(waits, Math.ceil(Math.log1p(waitedMs) / Math.log(GROWTH)), 1);
  return {
    pool,
    namespaces,
    step,
    changes: changes.flatMap(([at, by], i) => [(at - (changes[i - 1]?.[0] ?? 0)) / step, by]),
    waits: Object.fromEntries(waits),
    longestWait: spans.reduce((longest, { waitedMs = 0 }) => Math.max(longest, waitedMs), 0),
    started: spans.filter(({ started }) => started).length,
    unserved: spans.filter(({ unserved }) => unserved).length,
  };
}

export function spanTotalsOf(spans: Span[]): SpanTotal[] {
  const groups = new Map<string, [Span, ...Span[]]>();
  for (const span of spans) {
    const id = `${span.pool} ${span.namespaces ?? '*'}`;
    if (!groups.get(id)?.push(span)) groups.set(id, [span]);
  }
  return [...groups.values()].map((group) => totalOf(group[0], group));
}

/** There is always one part, so that an hour which has lost its spans loses its totals too. */
export function inParts(totals: SpanTotal[]): SpanTotal[][] {
  const parts: SpanTotal[][] = [[]];
  let bytes = 0;
  for (const total of totals) {
    const size = JSON.stringify(total).length;
    if (bytes > 0 && bytes + size > MAX_PART_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(total);
    bytes += size;
  }
  return parts;
}

function peakOf(totals: SpanTotal[], step: number, since: number): { peak: number; at: number } {
  let [demand, best] = [0, { peak: 0, at: since }];
  for (const [at, by] of measured(changesIn(totals), step)) {
    demand += by;
    if (at <= since || demand > best.peak) best = { peak: demand, at: Math.max(at, since) };
  }
  return best;
}

/** `totals` are those of every span that ended after `since`, or has yet to end. */
export function sizingOf(
  { name, maxLeasesPerPod }: Pick<Pool, 'name' | 'maxLeasesPerPod'>,
  totals: SpanTotal[],
  since: number,
): PoolSizing {
  const most = (of: (total: SpanTotal) => number) => totals.reduce((max, each) => Math.max(max, of(each)), 0);
  const sum = (of: (total: SpanTotal) => number) => totals.reduce((all, each) => all + of(each), 0);
  const step = most((total) => total.step) || 1;
  const { peak, at } = peakOf(totals, step, since);

  const waits = new Map<number, number>();
  for (const total of totals)
    for (const [bucket, count] of Object.entries(total.waits)) add(waits, Number(bucket), count);
  const buckets = [...waits].sort(([a], [b]) => a - b);
  const waited = buckets.reduce((all, [, count]) => all + count, 0);
  const longest = most((total) => total.longestWait);
  const secondsAt = (share: number) => {
    let seen = 0;
    for (const [bucket, count] of buckets) {
      seen += count;
      if (seen >= waited * share) return Math.round(Math.min(longest, GROWTH ** bucket - 1)) / SECOND;
    }
    return 0;
  };

  return {
    pool: name,
    peak,
    peakAt: peak > 0 ? iso(at) : null,
    peakPods: Math.ceil(peak / (maxLeasesPerPod ?? 1)),
    stepSeconds: step / SECOND,
    started: sum((total) => total.started),
    waited,
    unserved: sum((total) => total.unserved),
    waitSeconds: waited > 0 ? { median: secondsAt(0.5), p95: secondsAt(0.95), longest: secondsAt(1) } : null,
  };
}
