import type { Lease } from '../../../shared/contract.ts';
import { isStale, statusOf } from '../../../shared/domain/freshness.ts';
import { capOf } from '../../../shared/domain/leases/entries.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import { covers, onlyNamespaceOf } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { isDraining } from '../../../shared/domain/verdict/node-risk.ts';
import { leasesOn } from '../../../shared/services/leases.ts';
import type { Asking } from '../../../shared/services/verdicts.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import { isInReach, isWithin } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { LineRequest } from '../line/tickets.ts';
import type { Attempt } from '../line/wait-in-line.ts';
import { waitInLine } from '../line/wait-in-line.ts';
import { cannotLabel, staleError } from '../picks/refusal.ts';
import { lookUpName } from '../pods/lookup.ts';
import { resolvePod } from '../pods/resolve.ts';
import type { Api } from '../pools/caches.ts';
import { countStates } from '../pools/pool-cache.ts';
import type { Waiting } from '../waiting/wait.ts';
import type { Terms } from './grant.ts';
import { grant, newEntry } from './grant.ts';
import { checkRejoin } from './rejoin.ts';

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
  waiting: Waiting,
): Promise<Lease> {
  const ref = await qualifyName(api, pool, request);
  const subject = `Pod ${ref.namespace}/${ref.name}`;
  const { record, live } = await findRecord(api, pool, ref, request.uid);
  const { uid } = record.facts;
  const { passesDrain, resumed } = await checkRejoin(api, request.rejoin, record);
  let asking: Asking = live;

  const run: Attempt<Lease>['run'] = async (api, share) => {
    const current = await currentVerdict(api, uid, asking);
    asking = 'if-stale';
    if (!current) throw new ApiError('pod-not-found', `There is no pod ${ref.namespace}/${ref.name}.`);
    const { verdict, node } = current;
    const { status } = leaseStatus(
      newEntry(current, request.ttl, api.clock.now()),
      pool.name,
      current.record,
      current,
    );
    if ((verdict.state === 'failed' && !passesDrain) || status === 'broken')
      throw new ApiError('pod-dead', `${subject} is ${verdict.state}. ${verdict.summary}`, { pod: verdict });
    if (verdict.pool !== pool.name || !isWithin(request, verdict))
      throw new ApiError(
        'pod-not-in-pool',
        `${subject} is not in pool ${pool.name}, or the request rules it out.`,
      );
    if (current.isStale) return { refusal: staleError(statusOf(await api.status.read(), ref)) };

    const refuse = (why: string) => ({
      refusal: new ApiError('no-pod-available', `${subject} ${why}.`, { counts: countStates([verdict]) }),
    });
    if (pool.holdDrains && !passesDrain && node && isDraining(node))
      return refuse('is on a node that is being drained');
    const { standing, keptOn, isFirst } = await share(true);
    const kept = resumed ? 0 : keptOn(uid);
    const hasRoom =
      resumed || standing.slotsOn(uid) > kept || (isFirst && (await leasesOn(api, uid)) < capOf(pool));
    const taken = hasRoom ? await grant(api, pool, current, kept, request, resumed) : 'full';
    if (taken === 'cannot-label') return { refusal: cannotLabel(ref) };
    return taken === 'full' ? refuse('is fully leased') : { taken };
  };
  return waitInLine(api, pool, { ...request, uid }, waiting, {
    run,
    channels: [api.store.pods.channel(uid)],
  });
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
          pod.name === name && isInReach(request.namespaces, pod.namespace) ? pod.namespace : [],
        ),
      );
  if (another)
    throw new ApiError('invalid-request', `Several namespaces have a pod ${name}; write NAMESPACE/NAME.`);
  if (namespace && !isInReach(request.namespaces, namespace))
    throw new ApiError('forbidden', `This request may not use pool ${pool.name} in namespace ${namespace}.`);
  if (!namespace || !covers(pool, namespace))
    throw new ApiError('pod-not-found', `Pool ${pool.name} has no pod ${request.pod}.`);
  return { namespace, name };
}

/** The record of the pod that is meant, and what the cluster has under its name. */
async function findRecord(api: Api, pool: Pool, ref: PodName, uid: string | undefined) {
  const lookup = await lookUpName(api, ref, uid);
  const { live } = lookup;
  const status = statusOf(await api.status.read(), ref);
  if (live.status === 'unreachable' && isStale(status, api.clock.now(), api.config.staleAfter))
    throw staleError(status);

  const pod = `${ref.namespace}/${ref.name}`;
  const resolved = resolvePod(lookup, uid);
  // A refusal may carry the verdict, and the right to use one pool shows nothing of another.
  if ('record' in resolved && (resolved.record.verdict.pool ?? pool.name) !== pool.name)
    throw new ApiError('pod-not-in-pool', `Pod ${pod} is not in pool ${pool.name}.`);
  if (resolved.status === 'found') return { record: resolved.record, live };
  if (resolved.status === 'in-no-pool') throw new ApiError('pod-not-in-pool', `Pod ${pod} is in no pool.`);
  if (resolved.status === 'replaced')
    throw new ApiError('pod-dead', `Pod ${pod} has been replaced by another of that name.`, {
      pod: resolved.record.verdict,
    });

  throw new ApiError('pod-not-found', `There is no pod ${pod}.`);
}
