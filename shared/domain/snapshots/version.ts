import { compareText } from '../../lib/text.ts';
import type { Stamp, Version } from './types.ts';

/** A resourceVersion can outgrow a number, so longer is newer, and then the text decides. */
export const compareRv = (a: string, b: string): number => a.length - b.length || compareText(a, b);

export const compareVersions = (a: Version, b: Version): number => a.epoch - b.epoch || compareRv(a.rv, b.rv);

export const compareStamps = (a: Stamp, b: Stamp): number => compareVersions(a, b) || a.at - b.at;

export function newer<T extends Version>(a: T | undefined, b: T | undefined): T | undefined {
  return a && (!b || compareVersions(a, b) >= 0) ? a : b;
}

/**
 * A bounded set whose contents do not depend on the order of arrival: the best item for each key, and of
 * those the best `max`, worst first. `compare` must be a total order.
 */
export function bestOf<T>(
  items: readonly T[],
  max: number,
  keyOf: (item: T) => string,
  compare: (a: T, b: T) => number,
): T[] {
  if (items.length < 2) return [...items];
  const best = new Map(items.toSorted(compare).map((item) => [keyOf(item), item]));
  return [...best.values()].sort(compare).slice(-max);
}
