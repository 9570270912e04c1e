import { leaseCount } from '../domain/leases/entries.ts';
import type { LeaseCount, LeaseRecord, SlotsRecord } from '../domain/records/lease.ts';
import { furthestOn, withAllLeases } from '../domain/records/lease.ts';
import { SPANS_KEPT_FOR } from '../domain/report/span.ts';
import { DAY, HOUR, hourOf } from '../lib/time.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { cacheList, Query, summaryIn } from './query.ts';
import { listedSpan } from './spans.ts';

const leased = (pool: string) => `leased#${pool}`;

function indexKeys(record: SlotsRecord): IndexKeys {
  const { pod, pool, dueAt, writtenAt } = record;
  const summary: LeaseCount = { leases: leaseCount(record) };
  return {
    list: summary.leases > 0 ? { partition: leased(pool), sort: pod.uid, summary } : undefined,
    dueAt,
    expiresAt: dueAt === undefined ? writtenAt + DAY : undefined,
  };
}

/** The slots of each pod, by the pod's UID. */
export const slotStore = (context: StoreContext) =>
  Object.assign(
    new Collection(context, { kind: 'leases', hasChangeFeed: true, indexKeys, restored: withAllLeases }),
    {
      /** The pods of a pool that have a lease. */
      countsIn: (pool: string) => new Query(context, 'list', leased(pool), summaryIn<LeaseCount>),
      cacheCountsIn: (pool: string) =>
        cacheList(context, 'leases', leased(pool), ({ leases }: LeaseCount) => leases),
    },
  );

/** Each lease, by its id. Once it has been removed, its pod's slots say when it expired. */
export const leaseStore = (context: StoreContext) =>
  new Collection<LeaseRecord>(context, {
    kind: 'lease',
    indexKeys: ({ expiresAt, span }, id) => ({
      list: listedSpan(span, id),
      // By whole hours, so that a renewal moves it in no index.
      expiresAt: Math.max(hourOf(expiresAt + 2 * HOUR), span ? span.until + SPANS_KEPT_FOR : 0),
    }),
    restored: furthestOn,
  });
