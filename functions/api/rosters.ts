import { type Counts, STATES } from '../../shared/contract.ts';
import type { Deps } from '../../shared/deps.ts';
import { leases, PARTITIONS, pods } from '../../shared/store/filings.ts';
import type { LoadBrief, PodBrief } from '../../shared/store/records.ts';
import { type Fingerprint, fingerprintOf } from './rendezvous.ts';
import { View } from './view.ts';

export interface Seat {
  pod: PodBrief;
  fingerprint: Fingerprint;
  /** It failed a live check, so it is tried last until the table says something new of it. */
  suspect: boolean;
}

export interface Roster {
  seats: View<PodBrief, Seat>;
  loads: View<LoadBrief, number>;
  /** Leases that this process is granting right now, so that a burst does not pile onto one pod. */
  granting: Map<string, number>;
}

/** The cached roster of each pool, which lets a steady pick read one pod and not the pool. */
export class Rosters {
  readonly #deps: Deps;
  readonly #byPool = new Map<string, Roster>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  of(pool: string): Roster {
    const roster = this.#byPool.get(pool) ?? {
      seats: new View(
        this.#deps,
        pods.kind,
        PARTITIONS.live(pool),
        (pod: PodBrief): Seat => ({
          pod,
          fingerprint: fingerprintOf(`${pod.namespace}/${pod.name}`),
          suspect: false,
        }),
      ),
      loads: new View(this.#deps, leases.kind, PARTITIONS.leased(pool), (load: LoadBrief) => load.leases),
      granting: new Map(),
    };
    this.#byPool.set(pool, roster);
    return roster;
  }

  async pods(pool: string, urgently = false): Promise<PodBrief[]> {
    return [...(await this.of(pool).seats.read(urgently)).values()].map(({ pod }) => pod);
  }
}

export function countStates(pods: Iterable<Pick<PodBrief, 'state'>>): Counts {
  const counts = Object.fromEntries(STATES.map((state) => [state, 0])) as Counts;
  for (const { state } of pods) counts[state]++;
  return counts;
}
