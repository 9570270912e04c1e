import type { Lease } from '../../../shared/contract.ts';
import { observePodMissing } from '../../../shared/domain/facts/observe.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { isStale, statusOf } from '../../../shared/domain/freshness.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { JudgedPodRecord } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { covers, onlyNamespaceOf } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { applyObservation } from '../../../shared/services/pods.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import { countStates } from '../picks/pool-cache.ts';
import { staleError } from '../picks/refusal.ts';
import { lookUpName, rejudge } from '../pods/lookup.ts';
import { resolvePod } from '../pods/resolve.ts';
import { longPoll } from '../waits/long-poll.ts';
import { grant, newEntry } from './leases.ts';

export interface NamedLeaseRequest extends Narrowing {
  pod: string;
  uid?: string;
  ttl: number;
  wait: number;
}

/** A named pod need not be ready: its lease then starts out draining. */
export async function grantNamed(
  api: Api,
  pool: Pool,
  request: NamedLeaseRequest,
  signal?: AbortSignal,
): Promise<Lease> {
  const ref = await qualifyName(api, pool, request);
  const subject = `Pod ${ref.namespace}/${ref.name}`;
  const { lease, verdict } = await longPoll(api, { timeoutMs: request.wait, signal }, async (listen) => {
    const record = await findRecord(api, ref, request.uid);
    listen(api.store.leases.channel(record.facts.uid));
    const judgement = await rejudge(api, record);
    const { verdict } = judgement;
    const { status } = leaseStatus(
      newEntry(judgement, request.ttl, api.clock.now()),
      pool.name,
      record,
      judgement,
    );
    if (verdict.state === 'failed' || status === 'broken')
      throw new ApiError('pod-dead', `${subject} is ${verdict.state}. ${verdict.summary}`, { pod: verdict });
    if (verdict.pool !== pool.name || !isWithin(request, verdict))
      throw new ApiError(
        'pod-not-in-pool',
        `${subject} is not in pool ${pool.name}, or the request rules it out.`,
      );
    const lease = await grant(api, pool, judgement, request.ttl);
    return { done: lease !== undefined, value: { lease, verdict } };
  });
  if (lease) return lease;
  throw new ApiError('no-pod-available', `${subject} is fully leased.`, { counts: countStates([verdict]) });
}

/** Finds the namespace of a pod that was named without one. */
async function qualifyName(api: Api, pool: Pool, request: NamedLeaseRequest): Promise<PodName> {
  const [name = request.pod, given = request.namespace ?? onlyNamespaceOf(pool)] = request.pod
    .split('/')
    .reverse();
  const [namespace, another] = given
    ? [given]
    : new Set(
        (await api.poolCaches.pods(pool.name, true)).flatMap((pod) =>
          pod.name === name ? pod.namespace : [],
        ),
      );
  if (another)
    throw new ApiError('invalid-request', `Several namespaces have a pod ${name}; write NAMESPACE/NAME.`);
  if (!namespace || !covers(pool, namespace))
    throw new ApiError('pod-not-found', `Pool ${pool.name} has no pod ${request.pod}.`);
  return { namespace, name };
}

/** The record of the pod that is meant, brought up to a live read. */
async function findRecord(api: Api, ref: PodName, uid: string | undefined): Promise<JudgedPodRecord> {
  const { clock, config } = api;
  const [lookup, whole] = await Promise.all([lookUpName(api, ref, uid), api.status.read()]);
  const status = statusOf(whole, ref);
  if (lookup.live.status === 'unreachable' && isStale(status, clock.now(), config.staleAfter))
    throw staleError(status);
  const pod = `${ref.namespace}/${ref.name}`;
  const resolved = resolvePod(lookup, uid);
  if (resolved.status === 'found') return resolved.record;
  if (resolved.status === 'in-no-pool') throw new ApiError('pod-not-in-pool', `Pod ${pod} is in no pool.`);
  if (resolved.status === 'replaced')
    throw new ApiError('pod-dead', `Pod ${pod} has been replaced by another of that name.`, {
      pod: resolved.record.verdict,
    });
  const buried =
    resolved.status === 'vanished'
      ? await applyObservation(api, observePodMissing(resolved.record.facts, clock.now()))
      : undefined;
  if (isJudged(buried)) return buried;
  throw new ApiError('pod-not-found', `There is no pod ${pod}.`);
}
