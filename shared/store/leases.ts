import { leaseCount } from '../domain/leases/entries.ts';
import type { LeaseCount, LeaseRecord, LeasesRecord } from '../domain/records/lease.ts';
import { DAY, earliest, HOUR } from '../lib/time.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { cacheList, Query, summaryIn } from './query.ts';

const leased = (pool: string) => `leased#${pool}`;

function indexKeys(record: LeasesRecord): IndexKeys {
  const { pod, pool, holds, protection, reviewAt, writtenAt } = record;
  const summary: LeaseCount = { leases: leaseCount(record) };
  const expiries = Object.values(holds).map(({ expiresAt }) => expiresAt);
  const dueAt = protection === 'owed' ? writtenAt : earliest(reviewAt, ...expiries);
  return {
    list: summary.leases > 0 ? { partition: leased(pool), sort: pod.uid, summary } : undefined,
    dueAt,
    expiresAt: dueAt === undefined && !protection ? writtenAt + DAY : undefined,
  };
}

/** The slots of each pod, by the pod's UID. */
export const leaseStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'leases', hasChangeFeed: true, indexKeys }), {
    /** The pods of a pool that have a lease. */
    countsIn: (pool: string) => new Query(context, 'list', leased(pool), summaryIn<LeaseCount>),
    cacheCountsIn: (pool: string) =>
      cacheList(context, 'leases', leased(pool), ({ leases }: LeaseCount) => leases),
  });

/** Each lease, by its id. Once it has been removed, its pod's item says when it expired. */
export const leaseRecords = (context: StoreContext) =>
  new Collection<LeaseRecord>(context, {
    kind: 'lease',
    indexKeys: ({ expiresAt }) => ({ expiresAt: expiresAt + HOUR }),
  });
