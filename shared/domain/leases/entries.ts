import type { LeaseEntry, LeasesRecord } from '../records/lease.ts';

export const activeLeaseCount = (record: LeasesRecord | undefined, now: number): number =>
  Object.values(record?.holds ?? {}).filter(({ broken, expiresAt }) => !broken && expiresAt > now).length;

/** Every write goes through this: it prunes what has expired, and notes when the pod's annotations must follow. */
export function withEntries(
  record: LeasesRecord,
  holds: Record<string, LeaseEntry>,
  protect: boolean,
  now: number,
): LeasesRecord {
  const next = {
    ...record,
    holds: Object.fromEntries(Object.entries(holds).filter(([, { expiresAt }]) => expiresAt > now)),
    writtenAt: now,
  };
  const wanted = protect && activeLeaseCount(next, now) > 0;
  return wanted === (record.protection === 'applied') ? next : { ...next, protection: 'owed' };
}
