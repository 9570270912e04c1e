import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { GroupWait, Outcome, Verdict } from '../../../shared/contract.ts';
import { excludeEachOther } from '../../../shared/domain/labels/selector.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import {
  awaitsOwnersReason,
  ENDED_LATELY_WITHIN,
  endedAtOf,
  endedLately,
  outcomeOf,
} from '../../../shared/domain/waits.ts';
import { lazy } from '../../../shared/lib/concurrency.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Query } from '../../../shared/store/query.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin, toToken } from '../http/inputs.ts';
import { fitting } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import { isCreatedAfter } from '../pods/resolve.ts';
import type { Api } from '../pools/caches.ts';
import type { Listen, Look, Waiting } from '../waiting/wait.ts';
import { whileStale } from '../waiting/wait.ts';
import type { WaitRequest } from './pod-wait.ts';
import { areStillReady } from './pod-wait.ts';

const MAX_PODS_LISTED = 1000;
/** A group that was created just before its wait may not be in the table yet, and its predecessor must not answer for it. */
const SUCCESSORS_SHOW_WITHIN = 2 * SECOND;

/** One change can wake hundreds of waits on a large group. They take turns, and let other requests in between. */
const limit = pLimit(4);
const inTurn = <T>(work: () => Promise<T>) => limit(() => setImmediate().then(work));

export interface GroupWaitRequest extends WaitRequest, Narrowing {
  count: number;
  for: 'ready' | 'succeeded';
}

interface GroupStanding {
  outcome: Outcome;
  pods: PodSummary[];
  culprit?: Verdict;
  stale?: true;
}

function refuseIfOutsidePool(pool: Pool, { namespace, selector = [] }: Narrowing): void {
  if (namespace && !covers(pool, namespace))
    throw new ApiError(
      'pod-not-in-pool',
      `Pool ${pool.name} does not cover namespace ${namespace}, so no pod of it can match.`,
    );
  if (pool.selectors.every((own) => excludeEachOther(own, selector)))
    throw new ApiError(
      'pod-not-in-pool',
      `The selector contradicts that of pool ${pool.name}, so no pod of it can match.`,
    );
}

export async function waitForGroup(
  api: Api,
  pool: Pool,
  request: GroupWaitRequest,
  waiting: Waiting,
): Promise<GroupWait> {
  const { store, poolCaches } = api;
  const { count, createdAfter, namespace, namespaces, selector } = request;
  refuseIfOutsidePool(pool, request);
  const began = request.resume ?? { at: api.clock.now(), passedOver: [] };
  const goneSince = request.for === 'succeeded' ? Math.min(began.at, createdAfter ?? Infinity) : began.at;
  const mayFit = (pod: PodSummary) => isWithin(request, pod) && pod.createdAt + SECOND > (createdAfter ?? 0);
  const is =
    (outcome: Outcome) =>
    ({ state, cause }: PodSummary | Verdict) =>
      outcomeOf(request.for, state, typeof cause === 'string' ? cause : cause?.kind) === outcome;
  const mostListed = Math.max(MAX_PODS_LISTED, count);
  const verdictsOf = async (pods: PodSummary[]) =>
    (await poolCaches.recordsOf(pods.slice(0, mostListed))).flatMap((record) =>
      record.verdict.pool === pool.name && isCreatedAfter(record, createdAfter) ? record.verdict : [],
    );
  async function firstOf<T extends PodSummary>(query: Query<T>): Promise<T[]> {
    const found: T[] = [];
    for await (const { value } of query.scan()) if (mayFit(value) && found.push(value) === mostListed) break;
    return found;
  }

  /** The pods that ended lately and had gone before the wait began, each with its end. */
  const endedBefore = lazy(async () => {
    const query = store.pods.goneSince(pool.name, began.at - ENDED_LATELY_WITHIN);
    const pods = (await firstOf(query)).filter(({ goneAt }) => goneAt < goneSince);
    const ends = new Map((await poolCaches.recordsOf(pods)).map((each) => [each.facts.uid, endedAtOf(each)]));
    return pods
      .map((pod) => ({ ...pod, endedAt: ends.get(pod.uid) ?? 0 }))
      .filter(({ endedAt }) => endedLately(endedAt, began.at));
  });
  const looksBack = request.for === 'succeeded' && createdAfter === undefined;
  const looksBackAt = looksBack ? began.at + SUCCESSORS_SHOW_WITHIN : Infinity;
  const { channel } = store.pods.liveIn(pool.name);
  const look = async (api: Api, listen: Listen): Promise<Look<GroupStanding>> => {
    listen(channel, { interest: { group: { namespace, namespaces, selector, for: request.for } } });
    listen(store.pods.missingIn(pool.name).channel, { local: true });
    const pods = (await poolCaches.pods(pool.name, true)).filter(mayFit);
    // Pods that succeed are often deleted at once, so the gone ones count too.
    const gone: PodSummary[] = await firstOf(store.pods.goneSince(pool.name, goneSince));
    const looksBackIn = looksBackAt - api.clock.now();
    if (looksBackIn <= 0) gone.push(...withoutSuccessor(await endedBefore(), [...pods, ...gone]));
    const met = once([...pods, ...gone]).filter(is('met'));
    // The cache may lag, so the records themselves are read before anything is promised.
    const stored = met.length >= count ? (await verdictsOf(met)).filter(is('met')) : [];
    const enough = stored.length >= count;
    if (enough && (request.for !== 'ready' || (await areStillReady(api, stored, count))))
      return { done: true, value: { outcome: 'met', pods: met } };

    const missing = await firstOf(store.pods.missingIn(pool.name));
    const all = [...pods, ...missing, ...gone];
    const [culprit] = (await verdictsOf(all.filter(is('doomed')))).filter(is('doomed')).sort(byFirstDoomed);
    const againInMs = culprit && request.timeout > 0 ? awaitsOwnersReason(culprit, api.clock.now()) : 0;
    const listed = once([...pods, ...met, ...missing]);
    return culprit && !againInMs
      ? { done: true, value: { outcome: 'doomed', pods: listed, culprit } }
      : {
          done: false,
          againInMs:
            againInMs || (enough ? whileStale() : looksBack && looksBackIn > 0 ? looksBackIn : undefined),
          value: { outcome: 'timeout', pods: listed, stale: enough || undefined },
        };
  };
  const { outcome, pods, culprit, stale } = await waiting.until(api, {
    timeoutMs: request.timeout,
    minIntervalMs: 20,
    readsPool: { size: () => poolCaches.sizeOf(pool.name), channels: [channel] },
    look: (api, listen) => inTurn(() => look(api, listen)),
  });

  const others = (await inTurn(() => verdictsOf(pods))).filter(({ uid }) => uid !== culprit?.uid);
  const all = culprit ? [culprit, ...others] : others;
  const listed = fitting(all);
  return {
    outcome,
    pods: listed,
    truncated: listed.length < all.length || pods.length > mostListed || undefined,
    stale,
    resume: toToken(began),
  };
}

/** A pod that was created once another had ended has taken its place. Both times have whole seconds. */
function withoutSuccessor(ended: (PodSummary & { endedAt: number })[], later: PodSummary[]): PodSummary[] {
  const newestOf = (pods: PodSummary[]) => pods.reduce((at, { createdAt }) => Math.max(at, createdAt), 0);
  const [lastEnded, lastLater] = [newestOf(ended), newestOf(later)];
  return ended.filter(
    ({ createdAt, endedAt }) =>
      Math.max(lastLater, lastEnded > createdAt ? lastEnded : 0) + SECOND <= endedAt,
  );
}

/** The cache may still hold a pod that is gone. */
const once = (pods: PodSummary[]) => [...new Map(pods.map((pod) => [pod.uid, pod])).values()];

const isSymptom = ({ cause }: Verdict) => Number(cause?.kind === 'peer-failed');

const byFirstDoomed = (a: Verdict, b: Verdict) =>
  isSymptom(a) - isSymptom(b) || Date.parse(a.since) - Date.parse(b.since);
