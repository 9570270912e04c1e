import { randomBytes } from 'node:crypto';
import type { Lease, LeaseStatus } from '../../../shared/contract.ts';
import {
  capOf,
  FIRST_TTL,
  leaseCount,
  leaseId,
  noLeases,
  partsOfLeaseId,
  without,
} from '../../../shared/domain/leases/entries.ts';
import { heldOrDraining, leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { PoolJudgement } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { LeaseEntry, LeaseRecord, LeasesRecord } from '../../../shared/domain/records/lease.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { iso, SECOND } from '../../../shared/lib/time.ts';
import { asLeaseRecord, editSlots } from '../../../shared/services/leases.ts';
import { forbidden } from '../access/authorize.ts';
import type { Caller } from '../access/caller.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import type { Candidate } from '../picks/confirm.ts';
import { catchUp, rejudge } from '../pods/lookup.ts';
import type { Listen } from '../waits/long-poll.ts';
import { longPoll } from '../waits/long-poll.ts';

export interface Terms {
  ttl: number;
  holder?: string;
  key?: string;
  /** The key of an expired lease of the same work, whose slot it takes over. */
  replaces?: string;
}

function partsOf(id: string): { uid: string; key: string } {
  const parts = partsOfLeaseId(id);
  if (parts) return parts;
  throw notFound();
}

const inSeconds = (ms: number) => `${ms / SECOND}s`;

const notFound = () =>
  new ApiError('lease-not-found', 'There is no such lease; it may have expired or been released.');

export const newEntry = ({ verdict, node }: PoolJudgement, ttl: number, now: number): LeaseEntry => ({
  ttl,
  grantedAt: now,
  expiresAt: now + ttl,
  restarts: verdict.restarts,
  bootId: node?.newest?.node?.bootId,
});

/** Undefined if the pod is full. The limit holds across processes, since it is checked in the write itself. */
export async function grant(
  api: Api,
  asked: Pool,
  candidate: Candidate,
  kept: number,
  terms: Terms,
): Promise<Lease | undefined> {
  const { verdict, snapshot } = candidate;
  const { uid, namespace, name } = verdict;
  // From here on the lease goes by the table, which must not be older than what was just seen.
  if (snapshot) await catchUp(api, snapshot);
  const pool = currentPool(api.config, asked);
  const key = randomBytes(10).toString('hex');
  const id = leaseId(uid, key);

  const firstTtl = api.sleeper ? Math.min(terms.ttl, FIRST_TTL) : terms.ttl;
  const now = api.clock.now();
  const entry = { ...newEntry(candidate, terms.ttl, now), expiresAt: now + firstTtl };
  const add = (record: LeasesRecord) => {
    const holds = without(record.holds, terms.replaces);
    return leaseCount({ ...record, holds }) + kept < capOf(pool)
      ? { holds: { ...holds, [key]: entry } }
      : undefined;
  };
  const { slots, isProtected } = await editSlots(
    api,
    uid,
    add,
    noLeases({ uid, namespace, name }, pool.name),
  );
  if (!slots?.holds[key]) return undefined;
  if (!isProtected && pool.holdDrains) {
    await release(api, id);
    throw new ApiError(
      'cannot-label',
      `Pod ${namespace}/${name} could not be labelled busy, so a drain would not wait for it. The service's log says why.`,
    );
  }
  // Without a record of its own the lease is as the pod's item says, so only these two need one yet.
  if (terms.holder !== undefined || terms.key !== undefined)
    await api.store.lease.update(id, () => ({
      ...entry,
      pool: pool.name,
      holder: terms.holder,
      key: terms.key,
    }));
  return {
    id,
    ...heldOrDraining(verdict),
    expiresAt: iso(entry.expiresAt),
    ttl: inSeconds(firstTtl),
    pod: verdict,
  };
}

async function findLease({ store }: Api, id: string): Promise<LeaseRecord | undefined> {
  const { uid, key } = partsOf(id);
  return (await store.lease.get(id)) ?? asLeaseRecord(await store.leases.get(uid), key);
}

export const isLive = (lease: LeaseRecord | undefined, now: number): lease is LeaseRecord =>
  lease !== undefined && !lease.ended && lease.expiresAt > now;

/** Renews a lease, and with `wait` answers as soon as its status differs from the one that the holder knows. */
export function renew(
  api: Api,
  caller: Caller,
  id: string,
  { wait, status }: { wait: number; status: LeaseStatus },
  signal?: AbortSignal,
): Promise<Lease> {
  let first = true;
  return longPoll(api, { timeoutMs: wait, signal, changesOnlyByWrites: true }, async (listen) => {
    const lease = await readAndRenew(api, caller, id, first, listen);
    first = false;
    return {
      value: lease,
      done: lease.status !== status,
      againInMs: (Date.parse(lease.expiresAt) - api.clock.now()) / 2,
    };
  });
}

async function readAndRenew(
  api: Api,
  caller: Caller,
  id: string,
  mustRenew: boolean,
  listen: Listen,
): Promise<Lease> {
  const { store, clock } = api;
  const { uid, key } = partsOf(id);
  listen(store.pods.channel(uid));
  const [found, record] = await Promise.all([findLease(api, id), store.pods.get(uid)]);
  if (!isLive(found, clock.now()) || !isJudged(record)) throw notFound();

  const { namespace } = record.facts;
  if (!(await caller.may('use', { namespace, pool: found.pool })))
    throw forbidden(caller, 'use', 'for the pod of this lease');

  const judgement = await rejudge(api, record, listen);
  const state = leaseStatus(found, found.pool, record, judgement);
  const { cause, summary } = state;
  const broke =
    state.status === 'broken' && !found.broken && cause && summary ? { cause, summary } : undefined;
  let lease: LeaseRecord | undefined = found;
  // A wait may be longer than the lease's own life, so it is renewed along the way.
  if (mustRenew || broke || found.expiresAt - clock.now() < found.ttl * 0.55) {
    const renewed = (own = found) =>
      isLive(own, clock.now())
        ? { ...own, expiresAt: clock.now() + own.ttl, broken: own.broken ?? broke }
        : undefined;
    lease = (await store.lease.update(id, renewed)).after;
    if (!isLive(lease, clock.now())) throw notFound();
  }
  listen(store.lease.channel(id), 'local');
  // A restart breaks a lease too, but only the pod's end is a death for the report.
  const { stopped, state: podState } = judgement.verdict;
  const hasDied = stopped || podState === 'gone' || podState === 'lost';
  if (broke) await freeSlot(api, uid, key, hasDied ? clock.now() - lease.grantedAt : undefined);
  return { id, ...state, expiresAt: iso(lease.expiresAt), ttl: inSeconds(lease.ttl), pod: judgement.verdict };
}

const freeSlot = (api: Api, uid: string, key: string, brokeAfter?: number) =>
  editSlots(
    api,
    uid,
    ({ holds, brokenMs }) =>
      holds[key] && {
        holds: without(holds, key),
        brokenMs: brokeAfter === undefined ? brokenMs : (brokenMs ?? 0) + brokeAfter,
      },
  );

export async function release(api: Api, id: string): Promise<void> {
  const { uid, key } = partsOf(id);
  const found = await findLease(api, id);
  const [{ slots }] = await Promise.all([
    freeSlot(api, uid, key),
    found && api.store.lease.update(id, (own = found) => (own.ended ? undefined : { ...own, ended: true })),
  ]);
  // Releasing twice is fine, as a retry would. Only a pod that never had a lease makes the id unknown.
  if (!slots) throw notFound();
}

/** The key of this lease if it has expired, and so can give its slot to a new one. */
export async function expiredKeyOf(api: Api, id: string): Promise<string | undefined> {
  return isLive(await findLease(api, id), api.clock.now()) ? undefined : partsOf(id).key;
}
