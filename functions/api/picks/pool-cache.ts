import type { Counts } from '../../../shared/contract.ts';
import { STATES } from '../../../shared/contract.ts';
import type { PodRecord, PodSummary } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { currentPool, poolNamed } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { lazy } from '../../../shared/lib/concurrency.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { ListCache } from '../../../shared/store/query.ts';
import type { Store } from '../../../shared/store/store.ts';
import type { ApiError } from '../http/problem.ts';
import { Line } from '../line/line.ts';
import { type Selectable, selectableOf } from './rank.ts';
import type { Fingerprint } from './rendezvous.ts';
import { fingerprintOf } from './rendezvous.ts';

export interface CachedPod {
  pod: PodSummary;
  fingerprint: Fingerprint;
  /** It is tried last until the table says something new of it. */
  failedCheck: boolean;
}

/** A pool's pods and their leases, in memory, which lets a steady pick read one pod and not the pool. */
export class PoolCache {
  readonly pods: ListCache<CachedPod>;
  readonly leaseCounts: ListCache<number>;
  /** The last refusal of a request that could have used any pod, which holds until the pods change. */
  refusal: { version: number; error: ApiError } | undefined;
  /** When a reload first found its pool removed. */
  removedAt: number | undefined;
  readonly #granting = new Map<string, number>();
  #selectable: { version: number; pods: unknown; value: Selectable } | undefined;

  constructor(store: Store, pool: string) {
    this.pods = store.pods.cacheLiveIn(pool, (pod) => ({
      pod,
      fingerprint: fingerprintOf(`${pod.namespace}/${pod.name}`),
      failedCheck: false,
    }));
    this.leaseCounts = store.leases.cacheCountsIn(pool);
  }

  /** `pods` is what was read from the cache just now. */
  selectableIn(pods: ReadonlyMap<string, CachedPod>): Selectable {
    const { version } = this.pods;
    if (this.#selectable?.version !== version || this.#selectable.pods !== pods)
      this.#selectable = { version, pods, value: selectableOf(pods.values()) };
    return this.#selectable.value;
  }

  /** Leases that this process is granting right now. They count as load, so that a burst does not pile onto one pod. */
  granting(uid: string): number {
    return this.#granting.get(uid) ?? 0;
  }

  async whileGranting<T>(uid: string, work: () => Promise<T>): Promise<T> {
    this.#granting.set(uid, this.granting(uid) + 1);
    try {
      return await work();
    } finally {
      if (this.granting(uid) > 1) this.#granting.set(uid, this.granting(uid) - 1);
      else this.#granting.delete(uid);
    }
  }
}

export function countStates(pods: Iterable<Pick<PodSummary, 'state'>>): Counts {
  const counts = Object.fromEntries(STATES.map((state) => [state, 0])) as Counts;
  for (const { state } of pods) counts[state]++;
  return counts;
}

const SHARED_FOR_MS = 100;
/** Longer than any request, so that none is left with a cache that hears nothing. */
const OUTLIVES_POOL_BY = MINUTE;

export type PoolCaches = ReturnType<typeof poolCaches>;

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
    const line = lines.get(pool.name) ?? new Line(deps, currentPool(deps.config, pool), of(pool.name));
    lines.set(pool.name, line);
    return line;
  };
  deps.liveConfig.subscribe(() => {
    const now = deps.clock.monotonic();
    for (const [name, cache] of byPool) {
      lines.get(name)?.reconfigure();
      cache.removedAt = poolNamed(deps.config, name) ? undefined : (cache.removedAt ?? now);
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
