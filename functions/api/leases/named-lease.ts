import type { Lease } from '../../../shared/contract.ts';
import { observePodMissing } from '../../../shared/domain/facts/observe.ts';
import type { PodRef } from '../../../shared/domain/facts/types.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { Selector } from '../../../shared/domain/settings/selector.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { applyObservation } from '../../../shared/services/pods.ts';
import { isStale, readStatus } from '../../../shared/services/status.ts';
import { isWithin } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import { stale } from '../picks/pick.ts';
import { countStates } from '../picks/pool-cache.ts';
import {
  catchUp,
  isJudged,
  type JudgedPodRecord,
  podsNamed,
  rejudge,
  trySight,
  UNREACHABLE,
} from '../pods/lookup.ts';
import { until } from '../waits/long-poll.ts';
import { grant, newEntry } from './leases.ts';

export interface NamedLeaseRequest {
  pod: string;
  uid?: string;
  namespace?: string;
  selector?: Selector;
  ttl: number;
  wait: number;
}

/** A named pod need not be ready: its lease then starts out draining. */
export async function grantNamed(
  api: Api,
  pool: Pool,
  request: NamedLeaseRequest,
  signal: AbortSignal | undefined,
): Promise<Lease> {
  const ref = await resolveName(api, pool, request);
  const result = await until<Lease | ApiError>(api, { timeoutMs: request.wait, signal }, async (listen) => {
    const record = await findNamed(api, ref, request.uid);
    listen(api.store.leases.topic(record.facts.uid));
    const fresh = await rejudge(api, record);
    const { verdict } = fresh;
    const now = api.clock.now();
    if (
      verdict.state === 'failed' ||
      leaseStatus(newEntry(fresh, request.ttl, now), pool.name, record, fresh, api.config, now).status ===
        'broken'
    ) {
      throw new ApiError(
        'pod-dead',
        `Pod ${ref.namespace}/${ref.name} is ${verdict.state}. ${verdict.summary}`,
        { pod: verdict },
      );
    }
    if (verdict.pool !== pool.name || !isWithin(request, verdict))
      throw new ApiError(
        'pod-not-in-pool',
        `Pod ${ref.namespace}/${ref.name} is not in pool ${pool.name}, or the request rules it out.`,
      );
    const lease = await grant(api, pool, { ...fresh, snapshot: undefined }, request.ttl);
    return {
      done: lease !== undefined,
      value:
        lease ??
        new ApiError('no-pod-available', `Pod ${ref.namespace}/${ref.name} is fully leased.`, {
          counts: countStates([verdict]),
        }),
    };
  });
  if (result instanceof ApiError) throw result;
  return result;
}

async function resolveName(
  api: Api,
  pool: Pool,
  { pod, namespace }: NamedLeaseRequest,
): Promise<Omit<PodRef, 'uid'>> {
  const [name = pod, given = namespace] = pod.split('/').reverse();
  const onlyOne = pool.namespaces !== '*' && pool.namespaces.length === 1 ? pool.namespaces : undefined;
  const found = given
    ? [given]
    : (onlyOne ?? [
        ...new Set(
          (await api.poolCaches.pods(pool.name, true))
            .filter((each) => each.name === name)
            .map((each) => each.namespace),
        ),
      ]);
  if (found.length > 1)
    throw new ApiError('invalid-request', `Several namespaces have a pod ${name}; write NAMESPACE/NAME.`);
  if (!found[0] || !covers(pool, found[0]))
    throw new ApiError('pod-not-found', `Pool ${pool.name} has no pod ${pod}.`);
  return { namespace: found[0], name };
}

/** The record of the pod that is meant, brought up to a live read. */
async function findNamed(
  api: Api,
  ref: Omit<PodRef, 'uid'>,
  uid: string | undefined,
): Promise<JudgedPodRecord> {
  // Read before the cluster is: a 404 says nothing of a pod that is stored after it.
  const known = (await podsNamed(api, ref, uid)).at(-1);
  const [live, status] = await Promise.all([trySight(api, ref), readStatus(api)]);
  if (live === UNREACHABLE && isStale(status, api.clock.now(), api.config.staleAfter)) throw stale(status);
  const current = live && live !== UNREACHABLE ? await catchUp(api, live) : undefined;
  if (isJudged(current) && (uid ?? current.facts.uid) === current.facts.uid) return current;

  if (live && live !== UNREACHABLE && (uid ?? live.ref.uid) === live.ref.uid)
    throw new ApiError('pod-not-in-pool', `Pod ${ref.namespace}/${ref.name} is in no pool.`);

  const hasVanished = known && live !== UNREACHABLE && known.verdict.state !== 'gone';
  const record = hasVanished
    ? await applyObservation(api, observePodMissing(known.facts, api.clock.now()))
    : known;
  if (isJudged(record)) return record;
  if (isJudged(current))
    throw new ApiError(
      'pod-dead',
      `Pod ${ref.namespace}/${ref.name} has been replaced by another of that name.`,
      { pod: current.verdict },
    );
  throw new ApiError('pod-not-found', `There is no pod ${ref.namespace}/${ref.name}.`);
}
