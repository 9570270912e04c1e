/** Options for an LRUCache. */

/** For a large cache that is mostly empty. Given `max`, an LRUCache takes all its memory at once. */
export const growingTo = (entries: number) => ({ maxSize: entries, sizeCalculation: () => 1 });

/** An entry outlives its `ttl` by a millisecond, and a `ttl` of 0 means for ever. */
export const ttlOf = (ms: number): number => Math.max(1, ms - 1);

/** For a cache whose `fetch` keeps a result for `ms`. Whoever waits for one gets it, even if it is dropped meanwhile. */
export const keptFor = (ms: number, now: () => number) => ({
  ttl: ttlOf(ms),
  ttlResolution: 0,
  perf: { now },
  ignoreFetchAbort: true,
});
