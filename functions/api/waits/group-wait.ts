import type { GroupWait, Outcome, State, Verdict } from '../../../shared/contract.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isDoomed } from '../../../shared/domain/verdict/judge.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin, toToken } from '../http/inputs.ts';
import type { Api } from '../http/route.ts';
import { isCreatedAfter } from '../pods/resolve.ts';
import { longPoll } from './long-poll.ts';
import type { WaitRequest } from './pod-wait.ts';
import { areStillReady } from './still-ready.ts';

const MAX_PODS_LISTED = 1000;

export interface GroupWaitRequest extends WaitRequest, Narrowing {
  count: number;
}

export async function waitForGroup(
  api: Api,
  pool: Pool,
  request: GroupWaitRequest,
  signal?: AbortSignal,
): Promise<GroupWait> {
  const { store, poolCaches } = api;
  const { count, createdAfter } = request;
  const began = request.resume ?? { at: api.clock.now(), passedOver: [] };
  const mayFit = (pod: PodSummary) => isWithin(request, pod) && pod.createdAt + SECOND > (createdAfter ?? 0);
  const isReady = ({ state }: { state: State }) => state === 'ready';
  const verdictsOf = async (pods: PodSummary[]) =>
    (await store.pods.getMany(pods.slice(0, Math.max(MAX_PODS_LISTED, count)).map(({ uid }) => uid)))
      .filter(isJudged)
      .flatMap((record) => (isCreatedAfter(record, createdAfter) ? record.verdict : []));

  const { outcome, pods, culprit, stale } = await longPoll<{
    outcome: Outcome;
    pods: PodSummary[];
    culprit?: Verdict;
    stale?: true;
  }>(api, { timeoutMs: request.timeout, signal, minIntervalMs: 20 }, async (listen) => {
    listen(store.pods.liveIn(pool.name).channel);
    const pods = (await poolCaches.pods(pool.name, true)).filter(mayFit);
    const ready = pods.filter(isReady);
    // The cache may lag, so the records themselves are read before anything is promised.
    const stored = ready.length >= count ? (await verdictsOf(ready)).filter(isReady) : [];
    const enough = stored.length >= count;
    if (enough && (await areStillReady(api, stored, count)))
      return { done: true, value: { outcome: 'met', pods: ready } };

    const doomed = pods.filter(({ state }) => isDoomed(state));
    for await (const { value } of store.pods.goneSince(pool.name, began.at).scan())
      if (mayFit(value) && doomed.push(value) >= MAX_PODS_LISTED) break;
    const [culprit] = (await verdictsOf(doomed)).filter(({ state }) => isDoomed(state)).sort(byFirstDoomed);
    return culprit
      ? { done: true, value: { outcome: 'doomed', pods, culprit } }
      : { done: false, value: { outcome: 'timeout', pods, stale: enough || undefined } };
  });
  const others = (await verdictsOf(pods)).filter(({ uid }) => uid !== culprit?.uid);
  return { outcome, pods: culprit ? [culprit, ...others] : others, stale, resume: toToken(began) };
}

const byFirstDoomed = (a: Verdict, b: Verdict) => Date.parse(a.since) - Date.parse(b.since);
