/** One pass over a pool: it chooses from the cache, reads that one pod live, and goes on to the next if it will not do. */

import type { Strategy } from '../../../shared/contract.ts';
import type { LiveRead } from '../../../shared/domain/facts/observe.ts';
import { isStale, statusIn, statusOf } from '../../../shared/domain/freshness.ts';
import { suits } from '../../../shared/domain/leases/line.ts';
import type { StatusRecord } from '../../../shared/domain/records/watcher.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { leasesOn } from '../../../shared/services/leases.ts';
import { tryReadPodLive } from '../../../shared/services/live-read.ts';
import type { Current } from '../../../shared/services/verdicts.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import { isInReach } from '../http/inputs.ts';
import type { ApiError } from '../http/problem.ts';
import type { LineRequest } from '../line/tickets.ts';
import type { SearchResult, Share, Taken } from '../line/wait-in-line.ts';
import type { Api } from '../pools/caches.ts';
import type { PoolCache } from '../pools/pool-cache.ts';
import type { CachedPod } from '../pools/rank.ts';
import { bestPod, fingerprintOf } from '../pools/rank.ts';
import type { SkipReason } from './refusal.ts';
import { cannotLabel, refusalOf, staleError } from './refusal.ts';

export interface PickRequest extends LineRequest {
  strategy?: Strategy;
  key?: string;
  confirm: boolean;
}

/** Returns what was taken, or why the pod cannot be. `kept` of its slots are for others. */
export type Take<T> = (api: Api, pod: Current, kept: number) => Promise<T | 'full' | 'cannot-label'>;

/** In a pool this small, pods that the cache calls full are asked too before a refusal, since the cache may be behind. */
const SMALL_POOL = 16;
/** If so many pods cannot be labelled, it is likely that none can. They are tried last from then on. */
const MAX_UNLABELLED = 16;

const NOT_READ: LiveRead = { status: 'unreachable' };

export class Search<T extends Taken> {
  readonly #api: Api;
  readonly #pool: Pool;
  readonly #request: PickRequest;
  readonly #take: Take<T>;
  readonly #status: StatusRecord;
  readonly #cache: PoolCache;
  readonly #skipped = new Map<string, SkipReason>();
  readonly #unlabelled: PodName[] = [];
  /** Pods whose risk only the live read showed. They are taken once no other can be. */
  readonly #lastResorts: Current[] = [];
  /** The namespaces in which the cluster gave no answer, or all of them. It is not asked there again. */
  #unanswered: Set<string> | 'all';

  constructor(api: Api, pool: Pool, request: PickRequest, take: Take<T>, status: StatusRecord) {
    this.#api = api;
    this.#pool = pool;
    this.#request = request;
    this.#take = take;
    this.#status = status;
    this.#cache = api.poolCaches.of(pool.name);
    this.#unanswered = request.confirm ? new Set() : 'all';
  }

  async run(share: (urgent: boolean) => Promise<Share>, giveUpAt: number): Promise<SearchResult<T>> {
    const { key, strategy = key === undefined ? 'random' : 'sticky' } = this.#request;
    // A random key makes a random pick.
    const fingerprint = fingerprintOf(strategy === 'sticky' ? (key ?? '') : String(Math.random()));
    const cache = this.#cache;

    // The caches may be behind, so before a refusal they are refreshed.
    for (const urgent of [false, true]) {
      while (this.#api.clock.monotonic() <= giveUpAt && this.#unlabelled.length < MAX_UNLABELLED) {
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
            !this.#skipped.has(pod.uid) &&
            (asksFull || standing.slotsOn(pod.uid) > keptOn(pod.uid)) &&
            suits(this.#request, pod),
        });
        if (!cached) break;
        const { uid } = cached.pod;
        const result = await cache.whileGranting(uid, () => this.#tryPod(cached, keptOn(uid)));
        if (typeof result === 'object') return result;
        this.#skipped.set(uid, result);
      }
    }
    for (const pod of this.#lastResorts) {
      const taken = await this.#take(this.#api, pod, (await share(false)).keptOn(pod.verdict.uid));
      if (typeof taken === 'object') return { taken };
    }
    return { refusal: await this.#refusal() };
  }

  async #tryPod(cached: CachedPod, kept: number): Promise<SearchResult<T> | SkipReason> {
    const [api, { pod }, cap] = [this.#api, cached, this.#pool.maxLeasesPerPod];
    if (cap && (await leasesOn(api, pod.uid)) + kept >= cap) return 'full';
    const asks = this.#unanswered !== 'all' && !this.#unanswered.has(pod.namespace);
    const live = asks ? await tryReadPodLive(api, pod) : NOT_READ;
    const current = await currentVerdict(api, pod.uid, live);
    if (live.status === 'unreachable') {
      const own = statusOf(this.#status, pod);
      if (!own.behind) this.#unanswered = 'all';
      else if (this.#unanswered !== 'all') this.#unanswered.add(pod.namespace);
      if (this.#isStale(this.#status)) return { refusal: staleError(own) };
      if (this.#isStale(own)) return 'ruled-out';
    }

    cached.failedCheck = !current?.verdict.selectable;
    if (!current) return 'gone';
    const { verdict } = current;
    if (verdict.pool !== this.#pool.name || !suits(this.#request, verdict)) return 'ruled-out';
    if (!verdict.selectable) return verdict.state;
    if (verdict.risk && !pod.atRisk) {
      this.#lastResorts.push(current);
      return 'full';
    }
    const taken = await this.#take(api, current, kept);
    if (typeof taken === 'object') return { taken };
    if (taken === 'cannot-label') {
      this.#unlabelled.push(pod);
      cached.failedCheck = true;
    }
    return 'full';
  }

  #isStale(status: StatusRecord): boolean {
    return isStale(status, this.#api.clock.now(), this.#api.config.staleAfter);
  }

  async #refusal(): Promise<ApiError> {
    const [pool, request, [unlabelled]] = [this.#pool, this.#request, this.#unlabelled];
    const searched = statusIn(
      this.#status,
      (namespace) =>
        covers(pool, namespace) &&
        isInReach(request.namespaces, namespace) &&
        namespace === (request.namespace ?? namespace),
    );
    if (this.#isStale(searched)) return staleError(searched);
    return unlabelled ? cannotLabel(unlabelled) : refusalOf(pool, this.#cache, request, this.#skipped);
  }
}
