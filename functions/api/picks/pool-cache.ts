import type { Counts } from '../../../shared/contract.ts';
import { STATES } from '../../../shared/contract.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { IndexCache } from '../../../shared/ports/changes.ts';
import type { Store } from '../../../shared/store/store.ts';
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
  readonly pods: IndexCache<CachedPod>;
  readonly leaseCounts: IndexCache<number>;
  readonly #granting = new Map<string, number>();

  constructor(store: Store, pool: string) {
    this.pods = store.pods.cacheLiveIn(pool, (pod) => ({
      pod,
      fingerprint: fingerprintOf(`${pod.namespace}/${pod.name}`),
      failedCheck: false,
    }));
    this.leaseCounts = store.leases.cacheCountsIn(pool);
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

export type PoolCaches = ReturnType<typeof poolCaches>;

export function poolCaches(store: Store) {
  const byPool = new Map<string, PoolCache>();
  const of = (pool: string) => {
    const cache = byPool.get(pool) ?? new PoolCache(store, pool);
    byPool.set(pool, cache);
    return cache;
  };
  const pods = async (pool: string, urgent = false) =>
    [...(await of(pool).pods.read(urgent)).values()].map(({ pod }) => pod);
  return { of, pods };
}
