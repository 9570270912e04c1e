import { randomBytes } from 'node:crypto';
import type { Lease } from '../../../shared/contract.ts';
import { capOf, leaseId, noSlots, without } from '../../../shared/domain/leases/entries.ts';
import { usesMarks } from '../../../shared/domain/leases/marks.ts';
import { heldOrDraining, leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { LeaseEntry, LeaseRecord, SlotsRecord } from '../../../shared/domain/records/lease.ts';
import { currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import type { PoolJudgement } from '../../../shared/domain/verdict/judge-in-pool.ts';
import { whileLeased } from '../../../shared/domain/verdict/outcome.ts';
import { digest } from '../../../shared/lib/digest.ts';
import { iso, SECOND } from '../../../shared/lib/time.ts';
import { editSlots, releaseLease } from '../../../shared/services/leases.ts';
import { markPod } from '../../../shared/services/marks.ts';
import type { Current } from '../../../shared/services/verdicts.ts';
import type { Api } from '../pools/caches.ts';

export interface Terms {
  ttl: number;
  /** The most that the lease is given until its first renewal. */
  firstTtl: number;
  holder?: string;
  key?: string;
}

/** An expired lease whose work goes on. The new one takes over its slot, and what it knew of the pod. */
export interface Resumed {
  key: string;
  /** Absent if the table has lost it. */
  entry?: LeaseRecord;
  leasedSince?: number;
}

/** One expired lease gives one new one, however often its holder asks. */
export const successorOf = (key: string): string => digest('rejoin', key);

export function newEntry({ verdict, node, candidates }: PoolJudgement, ttl: number, now: number): LeaseEntry {
  const others = candidates
    .slice(1)
    .flatMap(({ name, restarts }) => (restarts > 0 ? [[name, restarts]] : []));
  return {
    ttl,
    grantedAt: now,
    expiresAt: now + ttl,
    restarts: verdict.restarts,
    otherRestarts: others.length > 0 ? Object.fromEntries(others) : undefined,
    bootId: node?.newest?.node?.bootId,
  };
}

/** The limit holds across processes, since it is checked in the write itself. `kept` of the pod's slots are for others. */
export async function grant(
  api: Api,
  asked: Pool,
  current: Current,
  kept: number,
  terms: Terms,
  resumed?: Resumed,
): Promise<Lease | 'full' | 'cannot-label'> {
  const { verdict, snapshot } = current;
  const { uid, namespace, name } = verdict;
  const pool = currentPool(api.config, asked);
  const key = resumed ? successorOf(resumed.key) : randomBytes(10).toString('hex');
  const id = leaseId(uid, key);
  const [now, firstTtl] = [api.clock.now(), Math.min(terms.ttl, terms.firstTtl)];
  const { grantedAt, restarts, otherRestarts, bootId } = resumed?.entry ?? newEntry(current, terms.ttl, now);
  const entry = {
    ttl: terms.ttl,
    grantedAt,
    expiresAt: now + firstTtl,
    restarts,
    otherRestarts,
    bootId,
    countedUntil: resumed?.entry?.span?.until ?? resumed?.entry?.countedUntil,
  };

  const add = (slots: SlotsRecord) => {
    const leases = { ...(resumed ? without(slots.leases, resumed.key) : slots.leases), [key]: entry };
    if (Object.keys(leases).length + kept > capOf(pool)) return undefined;
    return {
      pool: pool.name,
      leases,
      ...(resumed?.leasedSince && { leasedSince: resumed.leasedSince }),
    };
  };
  // A lease that was never renewed is known only from the slot that it now gives up, and its holder may ask again.
  if (resumed?.entry)
    await api.store.leases.update(leaseId(uid, resumed.key), (own) => (own ? undefined : resumed.entry));
  const slots = await editSlots(api, uid, add, noSlots({ uid, namespace, name }, pool.name));
  if (!slots?.leases[key]) return 'full';
  if (usesMarks(pool) && !(await markPod(api, uid, snapshot)) && pool.holdDrains && !resumed) {
    await releaseLease(api, id, 'ended');
    return 'cannot-label';
  }
  // Without a record of its own the lease is as the pod's slots say, so only these two need one yet.
  if (terms.holder !== undefined || terms.key !== undefined)
    await api.store.leases.update(id, () => ({
      ...entry,
      pool: pool.name,
      namespace,
      holder: terms.holder,
      key: terms.key,
    }));
  return {
    id,
    ...(resumed?.entry ? leaseStatus(entry, pool.name, current.record, current) : heldOrDraining(verdict)),
    expiresAt: iso(entry.expiresAt),
    ttl: `${firstTtl / SECOND}s`,
    rejoined: resumed?.entry && true,
    pod: whileLeased(verdict),
  };
}
