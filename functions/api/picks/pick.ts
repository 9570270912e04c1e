import { STATES, type Strategy, type Verdict } from '../../../shared/contract.ts';
import type { PodSnapshotObservation } from '../../../shared/domain/facts/observe.ts';
import type { NodeFacts } from '../../../shared/domain/facts/types.ts';
import { activeLeaseCount } from '../../../shared/domain/leases/entries.ts';
import { judgeInPool } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { PodSummary, StatusRecord } from '../../../shared/domain/records.ts';
import type { Selector } from '../../../shared/domain/settings/selector.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isoOrNull, SECOND } from '../../../shared/lib/time.ts';
import { reportLiveRead, withLiveRead } from '../../../shared/services/live-read.ts';
import { isStale, readStatus } from '../../../shared/services/status.ts';
import { PARTITIONS } from '../../../shared/store/indexes.ts';
import { isWithin } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import { isJudged, trySight, UNREACHABLE } from '../pods/lookup.ts';
import { until } from '../waits/long-poll.ts';
import { type CachedPod, countStates } from './pool-cache.ts';
import { affinity, fingerprintOf } from './rendezvous.ts';

/** The store proposes and the cluster confirms: choose from the cached roster, then read that one pod live. */

export interface PickRequest {
  strategy?: Strategy;
  key?: string;
  exclude?: string[];
  namespace?: string;
  selector?: Selector;
  wait: number;
  confirm: boolean;
}

export interface Candidate {
  verdict: Verdict;
  node: NodeFacts | undefined;
  /** The live read, if there was one. */
  snapshot: PodSnapshotObservation | undefined;
  observedAt: string | null;
}

/** Returns undefined if the pod turns out to be full. */
export type Take<T> = (candidate: Candidate) => Promise<T | undefined>;

/** Leaves time to answer within API Gateway's limit, however many pods fail their live check. */
const GIVE_UP_AFTER = 26 * SECOND;

export async function pick<T>(
  api: Api,
  pool: Pool,
  request: PickRequest,
  signal: AbortSignal | undefined,
  take: Take<T>,
): Promise<T> {
  if (request.strategy === 'sticky' && request.key === undefined)
    throw new ApiError('invalid-request', 'The sticky strategy needs a key.');
  const giveUpAt = performance.now() + GIVE_UP_AFTER;
  const result = await until(api, { timeoutMs: request.wait, signal, restMs: 10 }, async (listen) => {
    listen(api.store.topic(PARTITIONS.live(pool.name)));
    listen(api.store.topic(PARTITIONS.leased(pool.name)));
    const value = await new Search(api, pool, request, await readStatus(api), giveUpAt).run(take);
    return { value, done: !(value instanceof ApiError) };
  });
  api.metrics.count('picks_total', {
    pool: pool.name,
    outcome: result instanceof ApiError ? result.code : 'picked',
  });
  if (result instanceof ApiError) throw result;
  return result;
}

/** One pass over a pool, best pod first. */
class Search {
  readonly #api: Api;
  readonly #pool: Pool;
  readonly #request: PickRequest;
  readonly #status: StatusRecord;
  readonly #giveUpAt: number;
  /** What a closer look showed of the pods that were passed over. */
  readonly #passed = new Map<string, Verdict['state'] | 'full' | 'elsewhere'>();
  #unreachable = false;

  constructor(api: Api, pool: Pool, request: PickRequest, status: StatusRecord, giveUpAt: number) {
    this.#api = api;
    this.#pool = pool;
    this.#request = request;
    this.#status = status;
    this.#giveUpAt = giveUpAt;
  }

  async run<T>(take: Take<T>): Promise<T | ApiError> {
    const { granting } = this.#api.poolCaches.of(this.#pool.name);
    const lastResorts: Candidate[] = [];
    // The second round is for a roster or a count of leases that was behind.
    for (const urgently of [false, true]) {
      for (;;) {
        const seat = await this.#best(urgently);
        if (!seat || performance.now() > this.#giveUpAt) break;
        const { uid, atRisk } = seat.pod;
        this.#passed.set(uid, 'full');
        try {
          const candidate = await this.#check(seat);
          if (candidate instanceof ApiError) return candidate;
          const isLastResort = candidate?.verdict.risk && !atRisk;
          if (isLastResort) lastResorts.push(candidate);
          const taken = candidate && !isLastResort ? await take(candidate) : undefined;
          if (taken !== undefined) return taken;
        } finally {
          adjust(granting, uid, -1);
        }
      }
    }
    for (const candidate of lastResorts) {
      const taken = await take(candidate);
      if (taken !== undefined) return taken;
    }
    return this.#refusal();
  }

  #admits(pod: Pick<PodSummary, 'namespace' | 'name' | 'node' | 'labels'>): boolean {
    const { exclude } = this.#request;
    return (
      isWithin(this.#request, pod) &&
      !exclude?.includes(pod.name) &&
      !exclude?.includes(`${pod.namespace}/${pod.name}`)
    );
  }

  /** Counts the seat as being granted, in the same tick in which it is chosen. */
  async #best(urgently: boolean): Promise<CachedPod | undefined> {
    const { strategy = this.#request.key === undefined ? 'random' : 'sticky', key = '' } = this.#request;
    const { maxLeasesPerPod } = this.#pool;
    const roster = this.#api.poolCaches.of(this.#pool.name);
    const [seats, loads] = await Promise.all([
      roster.seats.read(urgently),
      strategy === 'least-loaded' || maxLeasesPerPod ? roster.loads.read(urgently) : undefined,
    ]);
    const sticky = strategy === 'sticky' ? fingerprintOf(key) : undefined;
    // A cached count can say "full" of a pod that has room, so the second round asks even those.
    const room = urgently ? Infinity : (maxLeasesPerPod ?? Infinity);

    let best: CachedPod | undefined;
    let bestScore = -Infinity;
    for (const seat of seats.values()) {
      let score = sticky ? affinity(sticky, seat.fingerprint) : Math.random();
      // All that follows only lowers a score, so nearly every pod is ruled out without being read.
      if (score <= bestScore || !seat.pod.selectable) continue;
      const { pod } = seat;
      score -= (pod.atRisk ? 1e4 : 0) + (seat.suspect ? 1e5 : 0);
      const load = loads?.get(pod.uid) ?? 0;
      if (strategy === 'least-loaded') score -= load + (roster.granting.get(pod.uid) ?? 0);
      if (score <= bestScore || load >= room || this.#passed.has(pod.uid) || !this.#admits(pod)) continue;
      best = seat;
      bestScore = score;
    }
    if (best && performance.now() <= this.#giveUpAt) adjust(roster.granting, best.pod.uid, 1);
    return best;
  }

  async #check(seat: CachedPod): Promise<Candidate | ApiError | undefined> {
    const api = this.#api;
    const { store, config, clock } = api;
    const { uid, node: nodeName } = seat.pod;
    const { maxLeasesPerPod } = this.#pool;
    if (maxLeasesPerPod && activeLeaseCount(await store.leases.get(uid), clock.now()) >= maxLeasesPerPod)
      return undefined;

    const asks = this.#request.confirm && !this.#unreachable;
    const [live, record, node] = await Promise.all([
      asks ? trySight(api, seat.pod) : UNREACHABLE,
      store.pods.get(uid),
      nodeName ? store.nodes.get(nodeName) : undefined,
    ]);
    this.#unreachable ||= asks && live === UNREACHABLE;
    if (live === UNREACHABLE && isStale(this.#status, clock.now(), config.staleAfter))
      return stale(this.#status);

    const snapshot = live !== UNREACHABLE && live?.ref.uid === uid ? live : undefined;
    if (record && live !== UNREACHABLE) await reportLiveRead(api, record.facts, live);
    const exists = isJudged(record) && (live === UNREACHABLE || snapshot);
    const verdict = exists
      ? judgeInPool(
          config,
          snapshot ? withLiveRead(record.facts, snapshot) : record.facts,
          node?.facts,
          clock.now(),
        ).verdict
      : undefined;
    const belongs = verdict?.pool === this.#pool.name && this.#admits(verdict);
    seat.suspect = !verdict?.selectable;
    if (belongs && verdict.selectable)
      return {
        verdict,
        node: node?.facts,
        snapshot,
        observedAt: isoOrNull(snapshot?.stamp.at ?? this.#status.contactAt),
      };
    this.#passed.set(uid, verdict && !belongs ? 'elsewhere' : (verdict?.state ?? 'gone'));
    return undefined;
  }

  async #refusal(): Promise<ApiError> {
    const { poolCaches, clock, config } = this.#api;
    if (isStale(this.#status, clock.now(), config.staleAfter)) return stale(this.#status);
    const all = await poolCaches.pods(this.#pool.name);
    const pods = all
      .filter((pod) => this.#admits(pod) && this.#passed.get(pod.uid) !== 'elsewhere')
      .map(({ uid, state }) => {
        const found = this.#passed.get(uid);
        return {
          state: found && found !== 'full' && found !== 'elsewhere' ? found : state,
          full: found === 'full',
        };
      });
    const counts = countStates(pods);
    const full = pods.filter((pod) => pod.full).length;
    const reasons = [
      ...STATES.filter((state) => state !== 'ready').map((state) => [counts[state], state] as const),
      [full, 'fully leased'] as const,
      [counts.ready - full, 'on a node that is about to be removed'] as const,
      [all.length - pods.length, 'ruled out by the request'] as const,
    ].flatMap(([count, what]) => (count > 0 ? `${count} ${what}` : []));
    return new ApiError(
      'no-pod-available',
      `No pod of pool ${this.#pool.name} can take work: ${reasons.join(', ') || 'it has no pods'}.`,
      { counts },
    );
  }
}

function adjust(counts: Map<string, number>, key: string, by: number): void {
  const count = (counts.get(key) ?? 0) + by;
  if (count > 0) counts.set(key, count);
  else counts.delete(key);
}

export function stale({ contactAt }: StatusRecord): ApiError {
  const since =
    contactAt === undefined
      ? 'has not caught up with the cluster yet'
      : `has been out of touch with the cluster since ${isoOrNull(contactAt)}`;
  return new ApiError('stale', `podvigil ${since}, and cannot vouch for any pod.`);
}
