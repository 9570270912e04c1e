import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { MINUTE, sleep } from '../../shared/lib/time.ts';

export const range = (count: number, from = 0): number[] => Array.from({ length: count }, (_, i) => from + i);

export const times = (count: number, width: number, work: (i: number) => Promise<unknown>): Promise<void> =>
  forEachLimited(range(count), width, work);

export const shuffled = <T>(items: T[]): T[] =>
  items
    .map((item) => ({ item, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);

export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

/** By nearest rank. */
export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;

export const median = (values: number[]): number => percentile(values, 0.5);

/** In milliseconds. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function eventually(what: string, holds: () => Promise<boolean>, everyMs = 50): Promise<void> {
  for (const deadline = performance.now() + 3 * MINUTE; !(await holds()); await sleep(everyMs)) {
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}
