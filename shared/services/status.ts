import type { WatcherStatus } from '../domain/freshness.ts';
import { disconnected, mergeWatcherStatus, withoutFuture } from '../domain/freshness.ts';
import type { StatusRecord } from '../domain/records/watcher.ts';
import { SECOND } from '../lib/time.ts';
import type { Clock, Skew } from '../ports/clock.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Store } from '../store/store.ts';

export type StatusCache = ReturnType<typeof statusCache>;

/** What the watcher last reported. Nearly every task needs this one item, so it is read once a second at most. */
export function statusCache(
  store: Store,
  clock: Clock,
  skew: Skew | undefined,
  storageFault?: () => unknown,
) {
  let kept: { until: number; status: Promise<StatusRecord> } | undefined;
  const forget = () => {
    kept = undefined;
  };
  async function load(): Promise<StatusRecord> {
    const status = (await store.status.get(SINGLETON_ID)) ?? {};
    if (status.skewMs !== undefined) skew?.assume(status.skewMs);
    return withoutFuture(status, clock.now());
  }
  function get(): Promise<StatusRecord> {
    if (!kept || kept.until <= clock.monotonic()) {
      kept = { until: clock.monotonic() + SECOND, status: load() };
      kept.status.catch(forget);
    }
    return kept.status;
  }
  const record = (report: WatcherStatus) =>
    store.status
      .update(SINGLETON_ID, (status = {}) => {
        // A function that never asks the cluster may learn its time from this very report.
        if (report.type === 'heartbeat' && report.skewMs !== undefined) skew?.assume(report.skewMs);
        return mergeWatcherStatus(withoutFuture(status, clock.now()), report);
      })
      .then(forget);
  // A table that cannot be written cannot record that it has fallen behind.
  const read = () => (storageFault?.() ? get().then(disconnected) : get());
  return { read, record };
}
