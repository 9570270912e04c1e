import type { LeaseCount, LeasesRecord } from '../domain/records/lease.ts';
import { DAY, earliest } from '../lib/time.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { cacheList, Query, summaryIn } from './query.ts';

const leased = (pool: string) => `leased#${pool}`;

function indexKeys({ pod, pool, holds, protection, writtenAt }: LeasesRecord): IndexKeys {
  const entries = Object.values(holds);
  const summary: LeaseCount = { leases: entries.filter(({ broken }) => !broken).length };
  const dueAt = protection === 'owed' ? writtenAt : earliest(...entries.map(({ expiresAt }) => expiresAt));
  return {
    list: summary.leases > 0 ? { partition: leased(pool), sort: pod.uid, summary } : undefined,
    dueAt,
    expiresAt: dueAt === undefined ? writtenAt + DAY : undefined,
  };
}

/** The leases on each pod, by the pod's UID. */
export const leaseStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'leases', hasChangeFeed: true, indexKeys }), {
    /** The pods of a pool that have a lease. */
    countsIn: (pool: string) => new Query(context, 'list', leased(pool), summaryIn<LeaseCount>),
    cacheCountsIn: (pool: string) =>
      cacheList(context, 'leases', leased(pool), ({ leases }: LeaseCount) => leases),
  });
