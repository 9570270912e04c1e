import type { Lease } from '../../../shared/contract.ts';
import { observePodMissing } from '../../../shared/domain/facts/observe.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { isStale, statusOf } from '../../../shared/domain/freshness.ts';
import { capOf, partsOfLeaseId } from '../../../shared/domain/leases/entries.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { JudgedPodRecord } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { covers, onlyNamespaceOf } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isDraining } from '../../../shared/domain/verdict/node-risk.ts';
import { leasesOn } from '../../../shared/services/leases.ts';
import { applyObservation } from '../../../shared/services/pods.ts';
import { isInScope, isWithin } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import type { LineRequest } from '../line/wait-in-line.ts';
import { waitInLine } from '../line/wait-in-line.ts';
import { countStates } from '../picks/pool-cache.ts';
import { staleError } from '../picks/refusal.ts';
import { lookUpName, rejudge } from '../pods/lookup.ts';
import { resolvePod } from '../pods/resolve.ts';
import type { Terms } from './leases.ts';
import { expiredKeyOf, grant, newEntry } from './leases.ts';

export interface NamedLeaseRequest extends LineRequest, Terms {
  pod: string;
  /** An earlier lease of the same work on this pod. */
  rejoin?: string;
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
  let found: JudgedPodRecord | undefined = await findRecord(api, pool, ref, request.uid);
  const { uid } = found.facts;
  // Work that is already on the pod goes on there, whoever waits and whatever drains.
  const rejoins = request.rejoin !== undefined && partsOfLeaseId(request.rejoin)?.uid === uid;
  const replaces = rejoins ? await expiredKeyOf(api, request.rejoin ?? '') : undefined;

  return waitInLine<Lease>(
    api,
    pool,
    { ...request, uid },
    signal,
    async (share) => {
      const record = found ?? (await findRecord(api, pool, ref, request.uid));
      found = undefined;
      const judgement = await rejudge(api, record);
      const { verdict } = judgement;
      const { status } = leaseStatus(
        newEntry(judgement, request.ttl, api.clock.now()),
        pool.name,
        record,
        judgement,
      );
      if (verdict.state === 'failed' || status === 'broken')
        throw new ApiError('pod-dead', `${subject} is ${verdict.state}. ${verdict.summary}`, {
          pod: verdict,
        });
      if (verdict.pool !== pool.name || !isWithin(request, verdict))
        throw new ApiError(
          'pod-not-in-pool',
          `${subject} is not in pool ${pool.name}, or the request rules it out.`,
        );
      const refuse = (why: string) => ({
        refusal: new ApiError('no-pod-available', `${subject} ${why}.`, { counts: countStates([verdict]) }),
      });
      if (pool.holdDrains && !rejoins && judgement.node && isDraining(judgement.node))
        return refuse('is on a node that is being drained');

      const { standing, keptOn, isFirst } = await share(true);
      const kept = rejoins ? 0 : keptOn(verdict.uid);
      const hasRoom =
        rejoins ||
        standing.slotsOn(verdict.uid) > kept ||
        (isFirst && (await leasesOn(api, verdict.uid)) < capOf(pool));
      const taken = hasRoom ? await grant(api, pool, judgement, kept, { ...request, replaces }) : undefined;
      return taken ? { taken } : refuse('is fully leased');
    },
    [api.store.pods.channel(uid)],
  );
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
          pod.name === name && isInScope(request.namespaces, pod.namespace) ? pod.namespace : [],
        ),
      );
  if (another)
    throw new ApiError('invalid-request', `Several namespaces have a pod ${name}; write NAMESPACE/NAME.`);
  if (namespace && !isInScope(request.namespaces, namespace))
    throw new ApiError('forbidden', `This request may not use pool ${pool.name} in namespace ${namespace}.`);
  if (!namespace || !covers(pool, namespace))
    throw new ApiError('pod-not-found', `Pool ${pool.name} has no pod ${request.pod}.`);
  return { namespace, name };
}

/** The record of the pod that is meant, brought up to a live read. */
async function findRecord(
  api: Api,
  pool: Pool,
  ref: PodName,
  uid: string | undefined,
): Promise<JudgedPodRecord> {
  const { clock, config } = api;
  const [lookup, whole] = await Promise.all([lookUpName(api, ref, uid), api.status.read()]);
  const status = statusOf(whole, ref);
  if (lookup.live.status === 'unreachable' && isStale(status, clock.now(), config.staleAfter))
    throw staleError(status);
  const pod = `${ref.namespace}/${ref.name}`;
  const resolved = resolvePod(lookup, uid);
  // A refusal may carry the verdict, and the right to use one pool shows nothing of another.
  if ('record' in resolved && (resolved.record.verdict.pool ?? pool.name) !== pool.name)
    throw new ApiError('pod-not-in-pool', `Pod ${pod} is not in pool ${pool.name}.`);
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
