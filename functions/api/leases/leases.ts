import { randomBytes } from 'node:crypto';
import type { Lease, LeaseStatus } from '../../../shared/contract.ts';
import { activeLeaseCount, withEntries } from '../../../shared/domain/leases/entries.ts';
import { heldOrDraining, leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { PoolJudgement } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { LeaseEntry, LeasesRecord } from '../../../shared/domain/records/lease.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { iso } from '../../../shared/lib/time.ts';
import { syncProtection } from '../../../shared/services/protection.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import type { Candidate } from '../picks/confirm.ts';
import { catchUp, rejudge } from '../pods/lookup.ts';
import type { Listen } from '../waits/long-poll.ts';
import { longPoll } from '../waits/long-poll.ts';

/** Keeps a pod's item well under the table's size limit. */
const MAX_LEASES_PER_POD = 1000;

/** A lease's id begins with its pod's UID, which is the key of its item. */
function partsOf(id: string): { uid: string; key: string } {
  const [, uid, key] = id.match(/^([\w-]{1,64})_([0-9a-f]{20})$/) ?? [];
  if (uid && key) return { uid, key };
  throw notFound();
}

const notFound = () =>
  new ApiError('lease-not-found', 'There is no such lease; it may have expired or been released.');

export const newEntry = ({ verdict, node }: PoolJudgement, ttl: number, now: number): LeaseEntry => ({
  ttl,
  grantedAt: now,
  expiresAt: now + ttl,
  restarts: verdict.restarts,
  bootId: node?.newest?.node?.bootId,
});

/** Changes the leases of one pod, and has its annotations follow. If that fails, the sweep takes it up. */
async function editEntries(
  api: Api,
  uid: string,
  edit: (record: LeasesRecord, now: number) => LeasesRecord['holds'] | undefined,
  empty?: LeasesRecord,
) {
  const { before, after } = await api.store.leases.update(uid, (stored) => {
    const record = stored ? { ...stored, pool: empty?.pool ?? stored.pool } : empty;
    const now = api.clock.now();
    const holds = record && edit(record, now);
    return holds && withEntries(record, holds, poolNamed(api.config, record.pool)?.protect ?? false, now);
  });
  if (after?.protection === 'owed' && before?.protection !== 'owed') await syncProtection(api, after);
  return after;
}

/** Undefined if the pod is full. The limit holds across processes, since it is checked in the write itself. */
export async function grant(
  api: Api,
  pool: Pool,
  candidate: Candidate,
  ttl: number,
): Promise<Lease | undefined> {
  const { verdict, snapshot } = candidate;
  const { uid, namespace, name } = verdict;
  // From here on the lease goes by the table, which must not be older than what was just seen.
  if (snapshot) await catchUp(api, snapshot);
  const key = randomBytes(10).toString('hex');
  const add = (record: LeasesRecord, now: number) => {
    const all = Object.values(record.holds).filter(({ expiresAt }) => expiresAt > now).length;
    const hasRoom =
      activeLeaseCount(record, now) < (pool.maxLeasesPerPod ?? Infinity) && all < MAX_LEASES_PER_POD;
    return hasRoom ? { ...record.holds, [key]: newEntry(candidate, ttl, now) } : undefined;
  };
  const entry = (
    await editEntries(api, uid, add, {
      pod: { uid, namespace, name },
      pool: pool.name,
      holds: {},
      writtenAt: 0,
    })
  )?.holds[key];
  if (!entry) return undefined;
  return {
    id: `${uid}_${key}`,
    ...heldOrDraining(verdict),
    expiresAt: iso(entry.expiresAt),
    pod: verdict,
  };
}

/** Renews a lease, and with `wait` answers as soon as its status differs from the one that the holder knows. */
export function renew(
  api: Api,
  id: string,
  { wait, status }: { wait: number; status: LeaseStatus },
  signal?: AbortSignal,
): Promise<Lease> {
  const { uid, key } = partsOf(id);
  let first = true;
  return longPoll(api, { timeoutMs: wait, signal }, async (listen) => {
    const lease = await readAndRenew(api, uid, key, first, listen);
    first = false;
    return {
      value: { id, ...lease },
      done: lease.status !== status,
      againInMs: (Date.parse(lease.expiresAt) - api.clock.now()) / 2,
    };
  });
}

async function readAndRenew(
  api: Api,
  uid: string,
  key: string,
  mustRenew: boolean,
  listen: Listen,
): Promise<Omit<Lease, 'id'>> {
  const { store, clock } = api;
  listen(store.pods.channel(uid));
  listen(store.leases.channel(uid));
  const [leases, record] = await Promise.all([store.leases.get(uid), store.pods.get(uid)]);
  let entry = leases?.holds[key];
  if (!leases || !entry || entry.expiresAt <= clock.now() || !isJudged(record)) throw notFound();

  const judgement = await rejudge(api, record, listen);
  const leaseState = leaseStatus(entry, leases.pool, record, judgement);
  const { cause, summary } = leaseState;
  const broke =
    leaseState.status === 'broken' && !entry.broken && cause && summary ? { cause, summary } : undefined;
  // A wait may be longer than the lease's own life, so it is renewed along the way.
  if (mustRenew || broke || entry.expiresAt - clock.now() < entry.ttl * 0.55) {
    const after = await editEntries(api, uid, ({ holds }, now) => {
      const own = holds[key];
      return own && own.expiresAt > now
        ? { ...holds, [key]: { ...own, expiresAt: now + own.ttl, broken: own.broken ?? broke } }
        : undefined;
    });
    entry = after?.holds[key];
    if (!entry || entry.expiresAt <= clock.now()) throw notFound();
  }
  return { ...leaseState, expiresAt: iso(entry.expiresAt), pod: judgement.verdict };
}

export async function release(api: Api, id: string): Promise<void> {
  const { uid, key } = partsOf(id);
  const after = await editEntries(api, uid, ({ holds: { [key]: own, ...others } }) => own && others);
  // Releasing twice is fine, as a retry would. Only a pod that never had a lease makes the id unknown.
  if (!after) throw notFound();
}
