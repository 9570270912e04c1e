import { MINUTE, SECOND } from '../../lib/time.ts';
import type { PodRef } from '../facts/types.ts';
import type { LeaseEntry, LeasesRecord } from '../records/lease.ts';
import type { Pool } from '../settings/types.ts';

/** Keeps a pod's item well under the table's size limit. */
const MAX_LEASES_PER_POD = 1000;

/** Each renewal on Lambda is paid for, so a client that sleeps gets a longer lease unless it asks otherwise. */
export const DEFAULT_TTL = { watching: MINUTE, sleeping: 3 * MINUTE };

/** Lambda is not told that a client has gone, so a sleeping client's lease is short until its first renewal. */
export const FIRST_TTL = 30 * SECOND;

export const capOf = (pool: Pool): number => pool.maxLeasesPerPod ?? MAX_LEASES_PER_POD;

/** A lease's id begins with its pod's UID. */
export const leaseId = (uid: string, key: string): string => `${uid}_${key}`;

export function partsOfLeaseId(id: string): { uid: string; key: string } | undefined {
  const [, uid, key] = id.match(/^([\w-]{1,64})_([0-9a-f]{20})$/) ?? [];
  return uid && key ? { uid, key } : undefined;
}

/** Clients try again about once a second, so this is time for all of them to be back. */
export const CLIENTS_RETURN_WITHIN = 5 * SECOND;

/** What began before the service started could not be renewed while it was down, and is kept until its client is back. */
export const keptUntil = (until: number, since: number, startedAt: number): number =>
  since < startedAt ? Math.max(until, startedAt + CLIENTS_RETURN_WITHIN) : until;

export const leaseCount = (record: LeasesRecord | undefined): number =>
  Object.values(record?.holds ?? {}).filter(({ broken }) => !broken).length;

export const hasOverdue = (record: LeasesRecord | undefined, now: number): boolean =>
  Object.values(record?.holds ?? {}).some(({ expiresAt }) => expiresAt <= now);

export const isBusy = (record: LeasesRecord): boolean => record.hasJob === true || leaseCount(record) > 0;

export const wantsProtection = (record: LeasesRecord, pool: Pool | undefined): boolean =>
  (pool?.protect === true || pool?.holdDrains !== undefined) && isBusy(record);

/** Every write goes through this: it notes when the pod's label and annotations must follow. */
export function settled(record: LeasesRecord, pool: Pool | undefined, now: number): LeasesRecord {
  const matches = wantsProtection(record, pool) === (record.protection === 'applied');
  const isUpForReview = (record.reviewAt ?? Infinity) <= now;
  return { ...record, writtenAt: now, protection: matches && !isUpForReview ? record.protection : 'owed' };
}

export const without = (
  holds: Record<string, LeaseEntry>,
  key: string | undefined,
): Record<string, LeaseEntry> => {
  const { [key ?? '']: _, ...others } = holds;
  return others;
};

export const noLeases = (pod: PodRef, pool: string): LeasesRecord => ({ pod, pool, holds: {}, writtenAt: 0 });
