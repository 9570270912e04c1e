import { capOf, keptUntil } from '../../../shared/domain/leases/entries.ts';
import type { Turn, Vacancy } from '../../../shared/domain/leases/line.ts';
import { assignTurns } from '../../../shared/domain/leases/line.ts';
import type { Ticket } from '../../../shared/domain/records/ticket.ts';
import { currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { derived } from '../../../shared/lib/concurrency.ts';
import { HOUR, SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { ListCache } from '../../../shared/store/query.ts';
import { hold } from '../waiting/hold.ts';
import type { PoolCache } from './pool-cache.ts';

/** How a pool's line stands at one moment. */
export interface Standing {
  /** The tickets whose clients are there, first come first. */
  waiting: Ticket[];
  turns: Turn[];
  /** Undefined while no limit is set and nobody waits, which spares a pick the work. */
  vacancies: Vacancy[] | undefined;
  /** The slots that a pod has free, by the cache. */
  slotsOn(uid: string): number;
}

/** Follows one pool's line, and wakes those of this process's requests whose turn has come. */
export class Line {
  readonly #deps: Deps;
  #pool: Pool;
  readonly #cache: PoolCache;
  readonly #tickets: ListCache<Ticket>;
  readonly #vacancies = derived<Vacancy[]>();
  readonly #turns = derived<Turn[]>();
  #sorted: { version: number; waiting: Ticket[]; goodUntil: number } | undefined;
  readonly #waiters = new Map<string, () => void>();
  #dispatching: AbortController | undefined;

  constructor(deps: Deps, pool: Pool, cache: PoolCache) {
    this.#deps = deps;
    this.#pool = pool;
    this.#cache = cache;
    this.#tickets = deps.store.tickets.cacheLineOf(pool.name);
  }

  close(): void {
    this.#tickets.close();
  }

  async read(urgent = false): Promise<Standing> {
    const { pods, leaseCounts } = this.#cache;
    this.#pool = currentPool(this.#deps.liveConfig.current, this.#pool);
    const cap = capOf(this.#pool);
    if (!this.#pool.maxLeasesPerPod && this.#waiting(await this.#tickets.read(urgent)).length === 0)
      return { waiting: [], turns: [], vacancies: undefined, slotsOn: () => cap };

    // Read together, so that a slot is never seen free by a line from before it was.
    const [tickets, byUid, counts] = await Promise.all([
      this.#tickets.read(urgent),
      pods.read(urgent),
      leaseCounts.read(urgent),
    ]);
    const waiting = this.#waiting(tickets);
    const slotsOn = (uid: string) => cap - (counts.get(uid) ?? 0);
    const vacancies = this.#vacancies([cap, pods.version, leaseCounts.version], () => {
      const found: Vacancy[] = [];
      for (const { pod } of byUid.values())
        if (pod.selectable && slotsOn(pod.uid) > 0) found.push({ pod, slots: slotsOn(pod.uid) });
      return found;
    });
    const turns = this.#turns([vacancies, waiting], () => assignTurns(waiting, vacancies, slotsOn));
    return { waiting, turns, vacancies, slotsOn };
  }

  /** Calls `wake` whenever the ticket may have its turn. Returns the function that ends that. */
  attend(id: string, wake: () => void): () => void {
    this.#waiters.set(id, wake);
    if (!this.#dispatching) {
      this.#dispatching = new AbortController();
      void this.#dispatch(this.#dispatching.signal);
    }
    return () => {
      if (this.#waiters.get(id) === wake) this.#waiters.delete(id);
      if (this.#waiters.size > 0) return;
      this.#dispatching?.abort();
      this.#dispatching = undefined;
    };
  }

  /** One request's worth of waiting on behalf of all, so that a change costs one look and not one for each. */
  async #dispatch(signal: AbortSignal): Promise<void> {
    const { store, liveConfig, clock, log } = this.#deps;
    const { name } = this.#pool;
    const queries = [store.pods.liveIn(name), store.slots.countsIn(name), store.tickets.lineOf(name)];
    while (!signal.aborted)
      await hold(
        this.#deps,
        {
          timeoutMs: HOUR,
          minIntervalMs: 2,
          look: async (_, listen) => {
            for (const { channel } of queries) listen(channel);
            // A new limit may give some their turn.
            listen('config', { attend: (wake) => liveConfig.subscribe(wake) });
            const { turns } = await this.read(true);
            for (const { ticket } of turns) this.#waiters.get(ticket.id)?.();
            return {
              done: false,
              value: null,
              againInMs: Math.max(0, (this.#sorted?.goodUntil ?? Infinity) - clock.now()),
            };
          },
        },
        signal,
      ).catch((error) => {
        log.warn('cannot follow the line of a pool', { pool: name }, error);
        return clock.sleep(SECOND, signal);
      });
  }

  #waiting(tickets: ReadonlyMap<string, Ticket>): Ticket[] {
    const { clock, upSince } = this.#deps;
    const [{ version }, now, startedAt] = [this.#tickets, clock.now(), upSince()];
    if (this.#sorted?.version === version && now < this.#sorted.goodUntil) return this.#sorted.waiting;
    const waiting: Ticket[] = [];
    let goodUntil = Infinity;
    for (const ticket of tickets.values()) {
      const until =
        ticket.activeUntil &&
        Math.min(ticket.expiresAt, keptUntil(ticket.activeUntil, ticket.since, startedAt));
      if (ticket.expiresAt <= now) this.#tickets.forget(ticket.id);
      if (until <= now) continue;
      waiting.push(ticket);
      goodUntil = Math.min(goodUntil, until);
    }
    this.#sorted = { version, goodUntil, waiting: waiting.sort((a, b) => a.number - b.number) };
    return waiting;
  }
}
