import type { PodRecord, PodSummary } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { lazy } from '../../../shared/lib/concurrency.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import type { IndexCache } from '../../../shared/ports/changes.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { Line } from './line.ts';
import { PoolCache } from './pool-cache.ts';

const SHARED_FOR_MS = 100;
/** Longer than any request, so that none is left with a cache that hears nothing. */
const OUTLIVES_POOL_BY = MINUTE;

/** What the routes share for as long as the process lives. */
export interface Api extends Deps {
  poolCaches: ReturnType<typeof poolCaches>;
  namespacesInUse: IndexCache<string>;
}

export function poolCaches(deps: Deps) {
  const { store } = deps;
  const lines = new Map<string, Line>();
  const byPool = new Map<string, PoolCache>();
  const of = (pool: string) => {
    const cache = byPool.get(pool) ?? new PoolCache(store, pool);
    byPool.set(pool, cache);
    return cache;
  };
  const pods = async (pool: string, urgent = false) =>
    [...(await of(pool).pods.read(urgent)).values()].map(({ pod }) => pod);
  const lineOf = (pool: Pool) => {
    const line = lines.get(pool.name) ?? new Line(deps, pool, of(pool.name));
    lines.set(pool.name, line);
    return line;
  };
  deps.liveConfig.subscribe(() => {
    const now = deps.clock.monotonic();
    for (const [name, cache] of byPool) {
      cache.removedAt = poolNamed(deps.liveConfig.current, name) ? undefined : (cache.removedAt ?? now);
      if (now - (cache.removedAt ?? now) < OUTLIVES_POOL_BY) continue;
      for (const each of [cache.pods, cache.leaseCounts, lines.get(name)]) each?.close();
      byPool.delete(name);
      lines.delete(name);
    }
  });
  // Waits on one group read the same records. A write replaces the pod's summary, and with it what was read.
  const read = new WeakMap<PodSummary, { at: number; record: Promise<PodRecord | undefined> }>();
  const recordsOf = async (summaries: PodSummary[]) => {
    const at = deps.clock.monotonic();
    const unread = summaries.filter((pod) => at - (read.get(pod)?.at ?? -Infinity) > SHARED_FOR_MS);
    const batch = lazy(() => store.pods.getEach(unread.map(({ uid }) => uid)));
    for (const pod of unread) read.set(pod, { at, record: batch().then((records) => records.get(pod.uid)) });
    return (await Promise.all(summaries.map((pod) => read.get(pod)?.record))).filter(isJudged);
  };
  const sizeOf = (pool: string) => of(pool).pods.size;
  return { of, pods, sizeOf, lineOf, recordsOf };
}
