import { View } from '../../../shared/adapters/aws/polled-index-cache.ts';
import { type Counts, STATES } from '../../../shared/contract.ts';
import type { LeaseCount, PodSummary } from '../../../shared/domain/records.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { leases, PARTITIONS, pods } from '../../../shared/store/indexes.ts';
import { type Fingerprint, fingerprintOf } from './rendezvous.ts';

export interface CachedPod {
  pod: PodSummary;
  fingerprint: Fingerprint;
  /** It failed a live check, so it is tried last until the table says something new of it. */
  suspect: boolean;
}

export interface PoolCache {
  seats: View<PodSummary, CachedPod>;
  loads: View<LeaseCount, number>;
  /** Leases that this process is granting right now, so that a burst does not pile onto one pod. */
  granting: Map<string, number>;
}

/** The cached roster of each pool, which lets a steady pick read one pod and not the pool. */
export class PoolCaches {
  readonly #deps: Deps;
  readonly #byPool = new Map<string, PoolCache>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  of(pool: string): PoolCache {
    const roster = this.#byPool.get(pool) ?? {
      seats: new View(
        this.#deps,
        pods.kind,
        PARTITIONS.live(pool),
        (pod: PodSummary): CachedPod => ({
          pod,
          fingerprint: fingerprintOf(`${pod.namespace}/${pod.name}`),
          suspect: false,
        }),
      ),
      loads: new View(this.#deps, leases.kind, PARTITIONS.leased(pool), (load: LeaseCount) => load.leases),
      granting: new Map(),
    };
    this.#byPool.set(pool, roster);
    return roster;
  }

  async pods(pool: string, urgently = false): Promise<PodSummary[]> {
    return [...(await this.of(pool).seats.read(urgently)).values()].map(({ pod }) => pod);
  }
}

export function countStates(pods: Iterable<Pick<PodSummary, 'state'>>): Counts {
  const counts = Object.fromEntries(STATES.map((state) => [state, 0])) as Counts;
  for (const { state } of pods) counts[state]++;
  return counts;
}
