import type { Strategy } from '../../../shared/contract.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { isStale, statusIn, statusOf } from '../../../shared/domain/freshness.ts';
import { suits } from '../../../shared/domain/leases/line.ts';
import type { StatusRecord } from '../../../shared/domain/records/watcher.ts';
import { covers, currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { leasesOn } from '../../../shared/services/leases.ts';
import type { LiveRead } from '../../../shared/services/live-read.ts';
import { tryReadPodLive } from '../../../shared/services/live-read.ts';
import { isInScope } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import type { LineRequest, SearchResult, Share } from '../line/wait-in-line.ts';
import { waitInLine } from '../line/wait-in-line.ts';
import type { Candidate } from './confirm.ts';
import { confirm } from './confirm.ts';
import { isKnownListed, untilListed } from './listed.ts';
import type { CachedPod } from './pool-cache.ts';
import { bestPod } from './rank.ts';
import type { SkipReason } from './refusal.ts';
import { refusalOf, staleError } from './refusal.ts';
import { fingerprintOf } from './rendezvous.ts';

/** A pick chooses from the pool's cache, and then reads that one pod live. */

export interface PickRequest extends LineRequest {
  strategy?: Strategy;
  key?: string;
  confirm: boolean;
}

/** Returns undefined if the pod turns out to be full. `kept` of its slots are for others. */
export type Take<T> = (candidate: Candidate, kept: number) => Promise<T | undefined>;

/** In a pool this small, pods that the cache calls full are asked too before a refusal, since the cache may be behind. */
const SMALL_POOL = 16;

/** Leaves time to answer within API Gateway's limit, however many pods fail their live check. */
const GIVE_UP_AFTER = 26 * SECOND;
/** How long a request that does not wait in line waits for the first list of a new pool. */
const LISTED_WITHIN = 5 * SECOND;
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
  const giveUpAt = Math.min(api.clock.monotonic() + GIVE_UP_AFTER, (api.waitsUntil ?? Infinity) + SECOND);
  const count = (outcome: string) => api.metrics.count('picks_total', { pool: pool.name, outcome });
  try {
    const taken = await waitInLine<T>(api, pool, request, signal, async (share) => {
      const began = api.clock.monotonic();
      const result = await searchListed(api, currentPool(api.config, pool), request, {
        take,
        share,
        giveUpAt,
        signal,
      });
      if ('taken' in result)
        api.metrics.observe('pick_seconds', (api.clock.monotonic() - began) / SECOND, { pool: pool.name });
      return result;
    });
    count('picked');
    return taken;
  } catch (error) {
    if (error instanceof ApiError) count(error.code);
    throw error;
  }
}

interface Search<T> {
  take: Take<T>;
  share(urgent: boolean): Promise<Share>;
  giveUpAt: number;
  signal: AbortSignal | undefined;
}

/** A pool that a reload has just added or changed is not called empty before the watcher has listed it. */
async function searchListed<T>(
  api: Api,
  pool: Pool,
  request: PickRequest,
  how: Search<T>,
): Promise<SearchResult<T>> {
  const wasListed = isKnownListed(pool);
  const result = await search(api, pool, request, how);
  if (wasListed || 'taken' in result || result.refusal.code !== 'no-pod-available') return result;
  const isFull = (await api.poolCaches.pods(pool.name)).some((pod) => pod.selectable && suits(request, pod));
  const timeoutMs = request.wait > 0 ? 0 : LISTED_WITHIN;
  const options = { timeoutMs: isFull && pool.maxLeasesPerPod ? 0 : timeoutMs, signal: how.signal };
  if (await untilListed(api, pool, request.namespace, options))
    return search(api, currentPool(api.config, pool), request, how);
  return isFull
    ? result
    : { refusal: new ApiError('stale', `podvigil has not listed the pods of pool ${pool.name} yet.`) };
}

/** One pass over a pool, best pod first. */
async function search<T>(
  api: Api,
  pool: Pool,
  request: PickRequest,
  { take, share, giveUpAt }: Search<T>,
): Promise<SearchResult<T>> {
  const { config, clock } = api;
  const { key = '', strategy = request.key === undefined ? 'random' : 'sticky' } = request;
  const cap = pool.maxLeasesPerPod;
  const cache = api.poolCaches.of(pool.name);
  const status = await api.status.read();
  const isDoubtful = (view: StatusRecord) => isStale(view, clock.now(), config.staleAfter);
  // A random key makes a random pick.
  const fingerprint = fingerprintOf(strategy === 'sticky' ? key : String(Math.random()));
  const skipped = new Map<string, SkipReason>();
  /** Pods whose risk only the live check showed. They are taken once no other can be. */
  const lastResorts: Candidate[] = [];
  /** The namespaces in which the cluster gave no answer. */
  const unanswered = new Set<string>();
  const isLocal = (pod: PodName) => statusOf(status, pod).behind !== undefined;
  let asksCluster = request.confirm;

  async function tryPod(cached: CachedPod, kept: number): Promise<SearchResult<T> | SkipReason> {
    const { pod } = cached;
    if (cap && (await leasesOn(api, pod.uid)) + kept >= cap) return 'full';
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
    if (verdict.pool !== pool.name || !suits(request, verdict)) return 'ruled-out';
    if (!verdict.selectable) return verdict.state;
    if (verdict.risk && !pod.atRisk) lastResorts.push(candidate);
    const taken = lastResorts.at(-1) === candidate ? undefined : await take(candidate, kept);
    return taken === undefined ? 'full' : { taken };
  }

  // The caches may be behind, so before a refusal they are refreshed.
  for (const urgent of [false, true]) {
    while (clock.monotonic() <= giveUpAt) {
      const [pods, counts, { standing, keptOn, isFirst }] = await Promise.all([
        cache.pods.read(urgent),
        strategy === 'least-loaded' ? cache.leaseCounts.read(urgent) : undefined,
        share(urgent),
      ]);
      const asksFull = urgent && isFirst && pods.size <= SMALL_POOL;
      if (standing.vacancies?.length === 0 && !asksFull) break;
      const cached = bestPod(cache.selectableIn(pods), {
        key: fingerprint,
        loadOf: (uid) => (counts ? (counts.get(uid) ?? 0) + cache.granting(uid) : 0),
        isEligible: (pod) =>
          !skipped.has(pod.uid) &&
          (asksFull || standing.slotsOn(pod.uid) > keptOn(pod.uid)) &&
          suits(request, pod),
      });
      if (!cached) break;
      const { uid } = cached.pod;
      const result = await cache.whileGranting(uid, () => tryPod(cached, keptOn(uid)));
      if (typeof result === 'object') return result;
      skipped.set(cached.pod.uid, result);
    }
  }
  for (const candidate of lastResorts) {
    const taken = await take(candidate, (await share(false)).keptOn(candidate.verdict.uid));
    if (taken !== undefined) return { taken };
  }
  const searched = statusIn(
    status,
    (namespace) =>
      covers(pool, namespace) &&
      isInScope(request.namespaces, namespace) &&
      namespace === (request.namespace ?? namespace),
  );
  if (isDoubtful(searched)) return { refusal: staleError(searched) };
  return { refusal: await refusalOf(pool, cache, request, skipped) };
}
