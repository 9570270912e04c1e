/** Finds and ends leases, and writes the slots of their pods. */

import type { Verdict } from '../contract.ts';
import {
  firstExpiryIn,
  keptUntil,
  leaseCount,
  leaseId,
  partsOfLeaseId,
  withSlotFreed,
} from '../domain/leases/entries.ts';
import { usesMarks } from '../domain/leases/marks.ts';
import type { LeaseRecord, SlotsRecord } from '../domain/records/lease.ts';
import { heldUntil } from '../domain/report/span.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import { whileLeased } from '../domain/verdict/outcome.ts';
import { forEachLimited } from '../lib/concurrency.ts';
import { earliest, hourOf, SECOND } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { outdate } from './hours.ts';
import { markPod } from './marks.ts';
import { offerAhead, ring } from './rings.ts';

/** Whoever frees a pod's last slot takes its marks off. If we crash in between, the pod is judged after this long. */
const MARKS_CHECKED_AFTER = 3 * SECOND;

type SlotsChange = Partial<Pick<SlotsRecord, 'leases' | 'lost' | 'released' | 'pool' | 'leasedSince'>>;

/** `edit` returns what changes, or undefined for nothing. `empty` stands for a record that does not exist yet. */
export async function editSlots(
  deps: Deps,
  uid: string,
  edit: (slots: SlotsRecord) => SlotsChange | undefined,
  empty?: SlotsRecord,
): Promise<SlotsRecord | undefined> {
  const { config, store, clock } = deps;
  const { before, after } = await store.slots.update(uid, async (slots = empty) => {
    const change = slots && edit(slots);
    if (!slots || !change) return undefined;
    const now = clock.now();
    const next = { ...slots, ...change, writtenAt: now };
    const [wasLeased, isLeased] = [leaseCount(slots) > 0, leaseCount(next) > 0];
    if (isLeased && !wasLeased)
      next.leasedSince = change.leasedSince ?? Math.max(Math.round(now), (slots.leasedSince ?? 0) + 1);
    if (leaseCount(next) < leaseCount(slots)) await offerAhead(deps, next.pool, uid, { slots: next });
    const checkAt = usesMarks(poolNamed(config, next.pool)) ? now + MARKS_CHECKED_AFTER : undefined;
    return { ...next, dueAt: earliest(firstExpiryIn(next) ?? checkAt, next.released?.countAt) };
  });
  if (leaseCount(before) > 0 && leaseCount(after) === 0) await ring(deps, store.slots.channel(uid));
  return after?.pool === before?.pool ? after : moveSlotsToPod(deps, uid);
}

/** A pool counts the leases of the pods that are in it now. Whoever writes a pool into either record then reads the other. */
export async function moveSlotsToPod(deps: Deps, uid: string): Promise<SlotsRecord | undefined> {
  const pool = (await deps.store.pods.get(uid))?.verdict?.pool;
  return editSlots(deps, uid, (slots) => (pool && pool !== slots.pool ? { pool } : undefined));
}

/** Until it is first renewed, a lease may have no record of its own. It is then as its pod's slots say. */
function asLeaseRecord(slots: SlotsRecord | undefined, key: string): LeaseRecord | undefined {
  const entry = slots?.leases[key];
  return entry && { ...entry, pool: slots.pool, namespace: slots.pod.namespace };
}

export async function findLease({ store }: Deps, id: string): Promise<LeaseRecord | undefined> {
  const parts = partsOfLeaseId(id);
  return (
    parts && ((await store.leases.get(id)) ?? asLeaseRecord(await store.slots.get(parts.uid), parts.key))
  );
}

/** The leases that hold a pod's slots, by key, as they were last renewed. */
export async function leasesIn({ store }: Deps, slots: SlotsRecord): Promise<Map<string, LeaseRecord>> {
  const keys = Object.keys(slots.leases);
  const records = await store.leases.getEach(keys.map((key) => leaseId(slots.pod.uid, key)));
  return new Map(
    keys.flatMap((key) => {
      const lease = records.get(leaseId(slots.pod.uid, key)) ?? asLeaseRecord(slots, key);
      return lease ? [[key, lease]] : [];
    }),
  );
}

/** For a lease that ends with no release. A release has its hour added up by way of its pod's slots. */
async function cutShort(deps: Deps, lease: LeaseRecord, at: number): Promise<LeaseRecord> {
  if (!lease.span) await outdate(deps, hourOf(at));
  return heldUntil(lease, at);
}

/** Frees the slots of leases that are over, and notes how long the others now last. */
export async function freeExpired(
  deps: Deps,
  slots: SlotsRecord | undefined,
): Promise<SlotsRecord | undefined> {
  const { store, clock } = deps;
  if (!slots || (firstExpiryIn(slots) ?? Infinity) > clock.now()) return slots;
  const endsAt = ({ expiresAt, grantedAt }: LeaseRecord) => keptUntil(expiresAt, grantedAt, deps.upSince());
  const isOverdue = (lease: LeaseRecord) => !lease.ended && endsAt(lease) <= clock.now();
  const expiries = new Map<string, number | undefined>();
  await forEachLimited([...(await leasesIn(deps, slots))], 32, async ([key, read]) => {
    const end = async (lease = read): Promise<LeaseRecord | undefined> =>
      isOverdue(lease)
        ? { ...(await cutShort(deps, lease, endsAt(lease))), expiresAt: endsAt(lease), ended: 'expired' }
        : undefined;
    const lease = isOverdue(read)
      ? ((await store.leases.update(leaseId(slots.pod.uid, key), end)).after ?? read)
      : read;
    expiries.set(key, lease.ended || lease.broken ? undefined : endsAt(lease));
  });
  return editSlots(deps, slots.pod.uid, ({ leases }) => {
    const kept = Object.entries(leases).flatMap(([key, entry]) => {
      const expiresAt = expiries.has(key) ? expiries.get(key) : entry.expiresAt;
      return expiresAt === undefined ? [] : [[key, { ...entry, expiresAt }] as const];
    });
    return { leases: Object.fromEntries(kept) };
  });
}

/** How many leases hold a pod, with none that has expired among them. */
export const leasesOn = async (deps: Deps, uid: string): Promise<number> =>
  leaseCount(await freeExpired(deps, await deps.store.slots.get(uid)));

/** Returns the slots, which a pod that never had a lease lacks. */
export async function freeSlot(
  deps: Deps,
  uid: string,
  key: string,
  how: 'released' | 'broken' | 'ended',
): Promise<SlotsRecord | undefined> {
  if (how !== 'released')
    await deps.store.leases.update(
      leaseId(uid, key),
      (lease) => lease && cutShort(deps, lease, deps.clock.now()),
    );
  const slots = await editSlots(deps, uid, (old) => withSlotFreed(old, key, how, deps.clock.now()));
  if (slots && leaseCount(slots) === 0 && usesMarks(poolNamed(deps.config, slots.pool)))
    await markPod(deps, uid);
  return slots;
}

/** Releasing twice is fine, as a retry would. False if the id is of no pod that has had a lease. */
export async function releaseLease(
  deps: Deps,
  id: string,
  how: 'released' | 'ended' = 'released',
): Promise<boolean> {
  const parts = partsOfLeaseId(id);
  if (!parts) return false;
  const [found, now] = [await findLease(deps, id), deps.clock.now()];
  const [slots] = await Promise.all([
    freeSlot(deps, parts.uid, parts.key, how),
    found &&
      deps.store.leases.update(id, (own = found) =>
        own.ended === 'released'
          ? undefined
          : { ...heldUntil(own, Math.min(now, own.expiresAt)), ended: 'released' },
      ),
  ]);
  return slots !== undefined;
}

/** The verdicts, with `running` as the work of each pod that is leased. */
export async function withLeases({ store }: Deps, verdicts: Verdict[]): Promise<Verdict[]> {
  const mayBeLeased = verdicts.filter((verdict) => whileLeased(verdict) !== verdict);
  const slots = await store.slots.getEach(mayBeLeased.map(({ uid }) => uid));
  return verdicts.map((verdict) => (leaseCount(slots.get(verdict.uid)) > 0 ? whileLeased(verdict) : verdict));
}

export async function withLease({ store }: Deps, verdict: Verdict): Promise<Verdict> {
  const isLeased = verdict.work === 'none' && leaseCount(await store.slots.get(verdict.uid)) > 0;
  return isLeased ? whileLeased(verdict) : verdict;
}
