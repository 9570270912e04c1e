import { type Counts, STATES } from '../../shared/contract.ts';
import type { Deps } from '../../shared/deps.ts';
import { idOf } from '../../shared/store/collection.ts';
import { PARTITIONS } from '../../shared/store/filings.ts';
import type { LoadBrief, PodBrief } from '../../shared/store/records.ts';
import type { Item } from '../../shared/store/table.ts';
import { SECOND } from '../../shared/time.ts';
import { type Fingerprint, fingerprintOf } from './rendezvous.ts';

export interface Seat {
  pod: PodBrief;
  fingerprint: Fingerprint;
  /** It failed a live check, so it is tried last until the table says something new of it. */
  suspect: boolean;
}

/** One partition of the list index, in memory. It follows this process's own writes, and re-reads for others'. */
class View<Brief, Value> {
  #values = new Map<string, Value>();
  #loadedAt = -Infinity;
  #loading: Promise<void> | undefined;
  #heardMeanwhile: Item[] = [];
  readonly #deps: Deps;
  readonly #partition: string;
  readonly #toValue: (brief: Brief) => Value;

  constructor(deps: Deps, partition: string, toValue: (brief: Brief) => Value) {
    this.#deps = deps;
    this.#partition = partition;
    this.#toValue = toValue;
    deps.store.changes.subscribe(deps.store.topic(partition), (item) => {
      if (this.#loading) this.#heardMeanwhile.push(item);
      this.#apply(item);
    });
  }

  /** `urgently` is for a caller that is about to give up. A large pool is re-read less often. */
  async read(urgently = false): Promise<ReadonlyMap<string, Value>> {
    const { store, clock } = this.#deps;
    const goodFor = Math.min(30 * SECOND, SECOND + 2 * this.#values.size) / (urgently ? 10 : 1);
    const isStale = store.exclusive ? this.#loadedAt === -Infinity : clock.now() - this.#loadedAt > goodFor;
    if (isStale) {
      this.#loading ??= this.#load().finally(() => {
        this.#loading = undefined;
        this.#heardMeanwhile = [];
      });
      await this.#loading;
    }
    return this.#values;
  }

  async #load(): Promise<void> {
    const values = new Map<string, Value>();
    for await (const { id, brief } of this.#deps.store.scan<Brief>('list', this.#partition))
      values.set(id, this.#toValue(brief));
    this.#values = values;
    this.#loadedAt = this.#deps.clock.now();
    for (const item of this.#heardMeanwhile) this.#apply(item);
  }

  #apply(item: Item): void {
    const belongs = item.indexes.list?.partition === this.#deps.store.topic(this.#partition);
    if (belongs) this.#values.set(idOf(item), this.#toValue(item.brief as Brief));
    else this.#values.delete(idOf(item));
  }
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
        PARTITIONS.live(pool),
        (pod: PodBrief): Seat => ({
          pod,
          fingerprint: fingerprintOf(`${pod.namespace}/${pod.name}`),
          suspect: false,
        }),
      ),
      loads: new View(this.#deps, PARTITIONS.leased(pool), ({ leases }: LoadBrief) => leases),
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
