import { hasOverdue, keptUntil, leaseCount, leaseId, settled } from '../domain/leases/entries.ts';
import type { LeaseRecord, LeasesRecord } from '../domain/records/lease.ts';
import { forEachLimited } from '../lib/concurrency.ts';
import type { Deps } from './deps.ts';
import { poolOfLeases, syncProtection } from './protection.ts';
import { ringForSlots } from './rings.ts';

/** Writes the slots of a pod, and frees those whose leases have ended. */

/** `edit` returns what changes, or undefined for nothing. `isProtected` is false if the pod's label could not follow. */
export async function editSlots(
  deps: Deps,
  uid: string,
  edit: (record: LeasesRecord) => Pick<LeasesRecord, 'holds' | 'brokenMs'> | undefined,
  empty?: LeasesRecord,
): Promise<{ slots: LeasesRecord | undefined; isProtected: boolean }> {
  const { before, after } = await deps.store.leases.update(uid, async (stored) => {
    const record = stored ? { ...stored, pool: empty?.pool ?? stored.pool } : empty;
    const change = record && edit(record);
    return change && settled({ ...record, ...change }, await poolOfLeases(deps, record), deps.clock.now());
  });
  await ringForSlots(deps, before, after);
  return { slots: after, isProtected: after?.protection !== 'owed' || (await syncProtection(deps, after)) };
}

/** Until it is first renewed, a lease may have no record of its own. It is then as its pod's item says. */
export const asLeaseRecord = (slots: LeasesRecord | undefined, key: string): LeaseRecord | undefined => {
  const entry = slots?.holds[key];
  return entry && { ...entry, pool: slots.pool };
};

/** The leases that hold a pod's slots, by key, as they were last renewed. */
export async function leasesIn({ store }: Deps, slots: LeasesRecord): Promise<Map<string, LeaseRecord>> {
  const keys = Object.keys(slots.holds);
  const records = await store.lease.getEach(keys.map((key) => leaseId(slots.pod.uid, key)));
  return new Map(
    keys.flatMap((key) => {
      const lease = records.get(leaseId(slots.pod.uid, key)) ?? asLeaseRecord(slots, key);
      return lease ? [[key, lease]] : [];
    }),
  );
}

/** Frees the slots of leases that are over, and notes how long the others now last. */
export async function tidyLeases(deps: Deps, uid: string): Promise<LeasesRecord | undefined> {
  const { store, clock } = deps;
  const slots = await store.leases.get(uid);
  const expiries = new Map<string, number | undefined>();
  const endsAt = ({ expiresAt, grantedAt }: LeaseRecord) => keptUntil(expiresAt, grantedAt, deps.upSince());
  const isOverdue = (lease: LeaseRecord) => !lease.ended && endsAt(lease) <= clock.now();
  const leases = slots && hasOverdue(slots, clock.now()) ? await leasesIn(deps, slots) : [];
  await forEachLimited([...leases], 32, async ([key, read]) => {
    const end = (lease = read) => (isOverdue(lease) ? { ...lease, ended: true as const } : undefined);
    const lease = isOverdue(read) ? ((await store.lease.update(leaseId(uid, key), end)).after ?? read) : read;
    expiries.set(key, lease.ended ? undefined : endsAt(lease));
  });

  const edit = ({ holds, reviewAt = Infinity }: LeasesRecord) => {
    if (expiries.size === 0 && reviewAt > clock.now()) return undefined;
    const kept = Object.entries(holds).flatMap(([key, entry]) => {
      const expiresAt = expiries.has(key) ? expiries.get(key) : entry.expiresAt;
      return expiresAt === undefined ? [] : [[key, { ...entry, expiresAt }] as const];
    });
    return { holds: Object.fromEntries(kept) };
  };
  return (await editSlots(deps, uid, edit)).slots;
}

/** How many leases hold a pod, with none that has expired among them. */
export async function leasesOn(deps: Deps, uid: string): Promise<number> {
  const slots = await deps.store.leases.get(uid);
  return leaseCount(hasOverdue(slots, deps.clock.now()) ? await tidyLeases(deps, uid) : slots);
}
