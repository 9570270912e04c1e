import { digest } from '../../lib/digest.ts';
import { earliest, HOUR, hourOf, SECOND } from '../../lib/time.ts';
import type { LeaseRecord, LostLeases, SlotsRecord } from '../records/lease.ts';
import type { Pool } from '../settings/types.ts';
import type { PodRef } from '../snapshots/types.ts';

/** Keeps a pod's item well under the table's size limit. */
const MAX_LEASES_PER_POD = 1000;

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

/** A pod may have a thousand leases, and each grant and release asks these many times over. */
const overviews = new WeakMap<object, { count: number; firstExpiry: number | undefined }>();

function overviewOf({ leases }: SlotsRecord) {
  let overview = overviews.get(leases);
  if (!overview) {
    const expiries = Object.values(leases).map(({ expiresAt }) => expiresAt);
    overview = { count: expiries.length, firstExpiry: earliest(...expiries) };
    overviews.set(leases, overview);
  }
  return overview;
}

export const leaseCount = (slots: SlotsRecord | undefined): number => (slots ? overviewOf(slots).count : 0);

export const firstExpiryIn = (slots: SlotsRecord | undefined): number | undefined =>
  slots && overviewOf(slots).firstExpiry;

export const isLive = (lease: LeaseRecord | undefined, now: number): boolean =>
  lease !== undefined && !lease.ended && lease.expiresAt > now;

/** Undefined while the pod has no lease. */
export const leasedSince = (slots: SlotsRecord | undefined): number | undefined =>
  leaseCount(slots) > 0 ? slots?.leasedSince : undefined;

export function without(leases: SlotsRecord['leases'], key = ''): SlotsRecord['leases'] {
  const others = { ...leases };
  delete others[key];
  return others;
}

export const noSlots = (pod: PodRef, pool: string): SlotsRecord => ({ pod, pool, leases: {}, writtenAt: 0 });

/** A lease's key in listings. It lets an operator end the lease, and nobody renew it. */
export const listedKey = (key: string): string => digest('listed', key);

export const together = (a: LostLeases, b: LostLeases): LostLeases => ({
  grantedAt: Math.max(a.grantedAt, b.grantedAt),
  ms: a.ms + b.ms,
});

/** The report hears of releases in batches, so that a lease costs no write of its own there. */
const COUNTED_AFTER = 10 * SECOND;

/** The slots without a lease that was released, that broke, or that an operator ended. */
export function withSlotFreed(
  slots: SlotsRecord,
  key: string,
  how: 'released' | 'broken' | 'ended',
  now: number,
) {
  const { leases, lost, released } = slots;
  const grantedAt = leases[key]?.grantedAt;
  if (grantedAt === undefined) return undefined;
  const freed = { leases: without(leases, key) };
  if (how === 'broken') {
    const own = { grantedAt, ms: now - grantedAt };
    return {
      ...freed,
      lost: lost && grantedAt <= lost.at ? { ...together(lost, own), at: lost.at } : { ...own, at: now },
    };
  }
  if (how === 'ended') return freed;
  const hour = hourOf(now);
  const { [hour - HOUR]: before, [hour]: count = 0 } = released?.byHour ?? {};
  const byHour = { ...(before && { [hour - HOUR]: before }), [hour]: count + 1 };
  return { ...freed, released: { byHour, countAt: released?.countAt ?? now + COUNTED_AFTER } };
}
