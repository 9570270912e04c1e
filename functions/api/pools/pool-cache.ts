import type { Counts } from '../../../shared/contract.ts';
import { STATES } from '../../../shared/contract.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { derived } from '../../../shared/lib/concurrency.ts';
import type { ListCache } from '../../../shared/store/query.ts';
import type { Store } from '../../../shared/store/store.ts';
import type { ApiError } from '../http/problem.ts';
import type { CachedPod } from './rank.ts';
import { fingerprintOf, Selectable } from './rank.ts';

/** A pool's pods and their leases, in memory, which lets a steady pick read one pod and not the pool. */
export class PoolCache {
  readonly pods: ListCache<CachedPod>;
  readonly leaseCounts: ListCache<number>;
  /** The last refusal of a request that could have used any pod, which holds until the pods change. */
  readonly refusal = derived<ApiError>();
  /** When a reload first found its pool removed. */
  removedAt: number | undefined;
  readonly #granting = new Map<string, number>();
  #selectable: { of: ReadonlyMap<string, CachedPod>; pods: Selectable } | undefined;

  constructor(store: Store, pool: string) {
    this.pods = store.pods.cacheLiveIn(
      pool,
      (pod) => ({
        pod,
        fingerprint: fingerprintOf(`${pod.namespace}/${pod.name}`),
        failedCheck: false,
      }),
      (change) => this.#selectable?.pods.update(change),
    );
    this.leaseCounts = store.slots.cacheCountsIn(pool);
  }

  /** `pods` is what was read from the cache just now. It is another map only once the cache has read the whole pool again. */
  selectableIn(pods: ReadonlyMap<string, CachedPod>): Selectable {
    if (this.#selectable?.of !== pods) this.#selectable = { of: pods, pods: new Selectable(pods.values()) };
    return this.#selectable.pods;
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
