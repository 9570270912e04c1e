import type { StatusRecord } from '../domain/records.ts';
import { earliest, latest, SECOND } from '../lib/time.ts';
import type { WatcherStatus } from '../ports/queue.ts';
import { SINGLETON_ID, type Store } from '../store/store.ts';
import type { Deps } from './deps.ts';

/** How far the table can be trusted to match the cluster. */

const HEARTBEAT_COUNTS_FOR = 30 * SECOND;
const CACHED_FOR = SECOND;

export const isCaughtUp = ({ beat }: StatusRecord, now: number): boolean =>
  beat?.connected === true && now - beat.at < HEARTBEAT_COUNTS_FOR;

export const isStale = (status: StatusRecord, now: number, staleAfter: number): boolean =>
  !isCaughtUp(status, now) && now - (status.contactAt ?? 0) > staleAfter;

/** Order-free: the later report wins. */
export function mergeWatcherStatus(status: StatusRecord, report: WatcherStatus): StatusRecord | undefined {
  const { at } = report;
  if (report.type === 'census') {
    return at >= (status.nodes?.at ?? 0)
      ? { ...status, nodes: { at, total: report.total, notReady: report.notReady } }
      : undefined;
  }
  const { epoch, connected } = report;
  return {
    ...status,
    beat: at >= (status.beat?.at ?? 0) ? { at, epoch, connected } : status.beat,
    contactAt: latest(status.contactAt, connected ? at : undefined),
    firstBeatAt: earliest(status.firstBeatAt, at),
  };
}

const cache = new WeakMap<Store, { at: number; status: Promise<StatusRecord> }>();

/** Nearly every task needs this one item, so it is read once a second at most. */
export function readStatus({ store, clock }: Pick<Deps, 'store' | 'clock'>): Promise<StatusRecord> {
  const cached = cache.get(store);
  const now = clock.now();
  if (cached && Math.abs(now - cached.at) < CACHED_FOR) return cached.status;
  const status = store.status.get(SINGLETON_ID).then((record) => record ?? {});
  cache.set(store, { at: now, status });
  status.catch(() => cache.delete(store));
  return status;
}

export async function recordReport({ store }: Pick<Deps, 'store'>, report: WatcherStatus): Promise<void> {
  await store.status.update(SINGLETON_ID, (status = {}) => mergeWatcherStatus(status, report));
  cache.delete(store);
}
