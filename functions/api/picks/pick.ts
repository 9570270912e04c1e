import type { Strategy } from '../../../shared/contract.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { isStale, statusIn, statusOf } from '../../../shared/domain/freshness.ts';
import { activeLeaseCount } from '../../../shared/domain/leases/entries.ts';
import type { PodPlacement, PodSummary } from '../../../shared/domain/records/pod.ts';
import type { StatusRecord } from '../../../shared/domain/records/watcher.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { LiveRead } from '../../../shared/services/live-read.ts';
import { tryReadPodLive } from '../../../shared/services/live-read.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import { longPoll } from '../waits/long-poll.ts';
import type { Candidate } from './confirm.ts';
import { confirm } from './confirm.ts';
import type { CachedPod } from './pool-cache.ts';
import { bestPod } from './rank.ts';
import type { SkipReason } from './refusal.ts';
import { explainRefusal, staleError } from './refusal.ts';
import { affinity, fingerprintOf } from './rendezvous.ts';

/** A pick chooses from the pool's cache, and then reads that one pod live. */

export interface PickRequest extends Narrowing {
  strategy?: Strategy;
  key?: string;
  exclude?: string[];
  wait: number;
  confirm: boolean;
}

/** Returns undefined if the pod turns out to be full. */
export type Take<T> = (candidate: Candidate) => Promise<T | undefined>;

type SearchResult<T> = { picked: T } | { refusal: ApiError };

/** Leaves time to answer within API Gateway's limit, however many pods fail their live check. */
const GIVE_UP_AFTER = 26 * SECOND;
const NOT_READ: LiveRead = { status: 'unreachable' };

export async function pick<T>(
  api: Api,
  pool: Pool,
  request: PickRequest,
  signal: AbortSignal | undefined,
  take: Take<T>,
): Promise<T> {
  if (request.strategy === 'sticky' && request.key === undefined)
    throw new ApiError('invalid-request', 'The sticky strategy needs a key.');
  const giveUpAt = api.clock.monotonic() + GIVE_UP_AFTER;
  const result = await longPoll(
    api,
    { timeoutMs: request.wait, signal, minIntervalMs: 10 },
    async (listen) => {
      listen(api.store.pods.liveIn(pool.name).channel);
      listen(api.store.leases.countsIn(pool.name).channel);
      const value = await search(api, pool, request, take, giveUpAt);
      return { value, done: 'picked' in value };
    },
  );
  api.metrics.count('picks_total', {
    pool: pool.name,
    outcome: 'picked' in result ? 'picked' : result.refusal.code,
  });
  if ('refusal' in result) throw result.refusal;
  return result.picked;
}

const admits = (request: PickRequest, pod: PodPlacement & PodName) =>
  isWithin(request, pod) &&
  !request.exclude?.some((name) => name === pod.name || name === `${pod.namespace}/${pod.name}`);

/** One pass over a pool, best pod first. */
async function search<T>(
  api: Api,
  pool: Pool,
  request: PickRequest,
  take: Take<T>,
  giveUpAt: number,
): Promise<SearchResult<T>> {
  const { store, config, clock } = api;
  const { key = '', strategy = request.key === undefined ? 'random' : 'sticky' } = request;
  const cap = pool.maxLeasesPerPod;
  const cache = api.poolCaches.of(pool.name);
  const status = await api.status.read();
  const isDoubtful = (view: StatusRecord) => isStale(view, clock.now(), config.staleAfter);
  const sticky = fingerprintOf(key);
  const skipped = new Map<string, SkipReason>();
  /** Pods whose risk only the live check showed. They are taken once no other can be. */
  const lastResorts: Candidate[] = [];
  /** The namespaces in which the cluster gave no answer. */
  const unanswered = new Set<string>();
  const isLocal = (pod: PodName) => statusOf(status, pod).behind !== undefined;
  let asksCluster = request.confirm;

  async function tryPod(cached: CachedPod): Promise<SearchResult<T> | SkipReason> {
    const { pod } = cached;
    if (cap && activeLeaseCount(await store.leases.get(pod.uid), clock.now()) >= cap) return 'full';
    const live = asksCluster && !unanswered.has(pod.namespace) ? tryReadPodLive(api, pod) : NOT_READ;
    const candidate = await confirm(api, pod, live);
    if ((await live).status === 'unreachable') {
      if (isLocal(pod)) unanswered.add(pod.namespace);
      else asksCluster = false;
      if (isDoubtful(status)) return { refusal: staleError(statusOf(status, pod)) };
      if (isDoubtful(statusOf(status, pod))) return 'ruled-out';
    }

    cached.failedCheck = !candidate?.verdict.selectable;
    if (!candidate) return 'gone';
    const { verdict } = candidate;
    if (verdict.pool !== pool.name || !admits(request, verdict)) return 'ruled-out';
    if (!verdict.selectable) return verdict.state;
    if (verdict.risk && !pod.atRisk) lastResorts.push(candidate);
    const picked = lastResorts.at(-1) === candidate ? undefined : await take(candidate);
    return picked === undefined ? 'full' : { picked };
  }

  // The caches may be behind, so before a refusal they are refreshed, and pods that they call full are asked too.
  for (const urgent of [false, true]) {
    while (clock.monotonic() <= giveUpAt) {
      const [pods, counts] = await Promise.all([
        cache.pods.read(urgent),
        strategy === 'least-loaded' || cap ? cache.leaseCounts.read(urgent) : undefined,
      ]);
      const leasesOn = (uid: string) => counts?.get(uid) ?? 0;
      const cached = bestPod(pods.values(), {
        score: strategy === 'sticky' ? (pod) => affinity(sticky, pod) : Math.random,
        loadOf: (uid) => (strategy === 'least-loaded' ? leasesOn(uid) + cache.granting(uid) : 0),
        isEligible: (pod) =>
          !skipped.has(pod.uid) && (urgent || leasesOn(pod.uid) < (cap ?? Infinity)) && admits(request, pod),
      });
      if (!cached) break;
      const result = await cache.whileGranting(cached.pod.uid, () => tryPod(cached));
      if (typeof result === 'object') return result;
      skipped.set(cached.pod.uid, result);
    }
  }
  for (const candidate of lastResorts) {
    const picked = await take(candidate);
    if (picked !== undefined) return { picked };
  }
  const searched = statusIn(
    status,
    (namespace) => covers(pool, namespace) && namespace === (request.namespace ?? namespace),
  );
  if (isDoubtful(searched)) return { refusal: staleError(searched) };
  const reasonOf = (pod: PodSummary) =>
    admits(request, pod) ? (skipped.get(pod.uid) ?? pod.state) : 'ruled-out';
  return { refusal: explainRefusal(pool.name, await api.poolCaches.pods(pool.name), reasonOf) };
}
