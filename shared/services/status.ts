import type { WatcherStatus } from '../domain/freshness.ts';
import { mergeWatcherStatus } from '../domain/freshness.ts';
import type { StatusRecord } from '../domain/records/watcher.ts';
import { cached } from '../lib/concurrency.ts';
import { SECOND } from '../lib/time.ts';
import type { Clock } from '../ports/clock.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Store } from '../store/store.ts';

export type StatusCache = ReturnType<typeof statusCache>;

/** What the watcher last reported. Nearly every task needs this one item, so it is read once a second at most. */
export function statusCache(store: Store, clock: Clock) {
  const { get, forget } = cached<StatusRecord>(
    SECOND,
    clock.monotonic,
    async () => (await store.status.get(SINGLETON_ID)) ?? {},
  );
  const record = (report: WatcherStatus) =>
    store.status.update(SINGLETON_ID, (status = {}) => mergeWatcherStatus(status, report)).then(forget);
  return { read: get, record };
}
