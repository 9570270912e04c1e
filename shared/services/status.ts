import type { WatcherStatus } from '../domain/freshness.ts';
import { mergeWatcherStatus } from '../domain/freshness.ts';
import type { StatusRecord } from '../domain/records/watcher.ts';
import { SECOND } from '../lib/time.ts';
import type { Clock } from '../ports/clock.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Store } from '../store/store.ts';

const CACHED_FOR = SECOND;

/** What the watcher last reported. Nearly every task needs this one item, so it is read once a second at most. */
export class StatusCache {
  readonly #store: Store;
  readonly #clock: Clock;
  #cached: { at: number; status: Promise<StatusRecord> } | undefined;

  constructor(store: Store, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  read(): Promise<StatusRecord> {
    const at = this.#clock.monotonic();
    if (this.#cached && at - this.#cached.at < CACHED_FOR) return this.#cached.status;
    const status = this.#store.status.get(SINGLETON_ID).then((record) => record ?? {});
    this.#cached = { at, status };
    status.catch(() => {
      this.#cached = undefined;
    });
    return status;
  }

  async record(report: WatcherStatus): Promise<void> {
    await this.#store.status.update(SINGLETON_ID, (status = {}) => mergeWatcherStatus(status, report));
    this.#cached = undefined;
  }
}
