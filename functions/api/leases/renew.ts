import type { Lease, LeaseStatus } from '../../../shared/contract.ts';
import { isLive, leaseId, listedKey, partsOfLeaseId } from '../../../shared/domain/leases/entries.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { LeaseRecord } from '../../../shared/domain/records/lease.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import { toCause, underLease } from '../../../shared/domain/verdict/outcome.ts';
import { iso, SECOND } from '../../../shared/lib/time.ts';
import { findLease, freeSlot } from '../../../shared/services/leases.ts';
import { ring } from '../../../shared/services/rings.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import { forbidden } from '../access/authorize.ts';
import type { Caller } from '../access/caller.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../pools/caches.ts';
import type { Listen, Waiting } from '../waiting/wait.ts';
import { whileStale } from '../waiting/wait.ts';

export const leaseNotFound = (): ApiError =>
  new ApiError('lease-not-found', 'There is no such lease; it may have expired or been released.');

/** Renews a lease, and with `wait` answers as soon as its status differs from the one that the holder knows. */
export function renew(
  api: Api,
  caller: Caller,
  id: string,
  known: { wait: number; status: LeaseStatus },
  waiting: Waiting,
): Promise<Lease> {
  let isFirst = true;
  return waiting.until(api, {
    timeoutMs: known.wait,
    changesOnlyByWrites: true,
    async look(api, listen) {
      const { lease, isUnheard } = await readAndRenew(api, caller, id, isFirst, listen);
      isFirst = false;
      const halfLife = (Date.parse(lease.expiresAt) - api.clock.now()) / 2;
      return {
        value: lease,
        done: lease.status !== known.status,
        againInMs: Math.min(halfLife > 0 ? halfLife : Infinity, isUnheard ? whileStale() : Infinity),
      };
    },
  });
}

async function readAndRenew(api: Api, caller: Caller, id: string, mustRenew: boolean, listen: Listen) {
  const { config, store, clock } = api;
  const parts = partsOfLeaseId(id);
  if (!parts) throw leaseNotFound();
  const askedAt = clock.now();
  const [found, current] = await Promise.all([
    findLease(api, id),
    currentVerdict(api, parts.uid, 'if-stale', listen),
  ]);
  // A holder that was away must still hear that its lease broke, or it would take another.
  const isKnown = (lease: LeaseRecord) => isLive(lease, askedAt) || (lease.broken && !lease.ended);
  if (!found || !isKnown(found) || !current) throw leaseNotFound();
  const { verdict } = current;
  // A lease stays with its pod when their pool is renamed.
  const pool = poolNamed(config, found.pool) ? found.pool : (verdict.pool ?? found.pool);
  if (
    !(await caller.may('use', { namespace: verdict.namespace, pool })) &&
    !(await caller.may('use', { namespace: verdict.namespace, pool: found.pool }))
  )
    throw forbidden(caller, 'use', 'for the pod of this lease');

  const { status, cause, summary } = leaseStatus(found, pool, current.record, current);
  const broke = status === 'broken' && !found.broken && cause && summary ? { cause, summary } : undefined;
  let lease: LeaseRecord | undefined = found;
  // A wait may be longer than the lease's own life, so it is renewed along the way.
  if (mustRenew || broke || found.expiresAt - clock.now() < found.ttl * 0.55) {
    const renewed = (own = found) =>
      isLive(own, askedAt)
        ? { ...own, expiresAt: clock.now() + own.ttl, broken: own.broken ?? broke }
        : undefined;
    lease = (await store.leases.update(id, renewed)).after;
    if (!lease || !isKnown(lease)) throw leaseNotFound();
  }
  listen(store.leases.channel(id), { local: true });
  if (broke) await freeSlot(api, parts.uid, parts.key, 'broken');

  const state = lease.broken ? { status: 'broken' as const, ...lease.broken } : { status, cause, summary };
  return {
    lease: {
      id,
      ...state,
      expiresAt: iso(lease.expiresAt),
      ttl: `${lease.ttl / SECOND}s`,
      pod: underLease(verdict, state.status),
    },
    isUnheard: current.isUnheard,
  };
}

/** Ends the lease that a listing shows under this id. Its holder finds it broken. False if there is none. */
export async function endListedLease(api: Api, caller: Caller, listedId: string): Promise<boolean> {
  const { uid = '', key: listed } = partsOfLeaseId(listedId) ?? {};
  const slots = await api.store.slots.get(uid);
  if (!slots || (listed ?? '') in slots.leases) return false;
  const key = Object.keys(slots.leases).find((each) => listedKey(each) === listed);
  const found = key && (await findLease(api, leaseId(uid, key)));
  if (!key || !found) return false;
  if (!(await caller.may('operate'))) throw forbidden(caller, 'operate', 'across the cluster');

  const broken = {
    cause: toCause({ kind: 'unknown', by: 'operator', reason: 'LeaseEnded' }),
    summary: 'An operator ended the lease.',
  };
  await api.store.leases.update(leaseId(uid, key), (own = found) => ({
    ...own,
    broken: own.broken ?? broken,
  }));
  await Promise.all([freeSlot(api, uid, key, 'ended'), ring(api, api.store.pods.channel(uid))]);
  api.log.info('Ends a lease.', {
    pod: `${slots.pod.namespace}/${slots.pod.name}`,
    holder: found.holder,
    by: caller.name,
  });
  return true;
}
