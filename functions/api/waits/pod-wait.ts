import * as z from 'zod';
import type { GroupWait, Outcome, PodWait, Verdict } from '../../../shared/contract.ts';
import type { PodRef } from '../../../shared/domain/facts/types.ts';
import type { PodSummary } from '../../../shared/domain/records.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { Selector } from '../../../shared/domain/settings/selector.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isDoomed } from '../../../shared/domain/verdict/judge.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { sortableTime } from '../../../shared/ports/table.ts';
import { createdAtOf, PARTITIONS } from '../../../shared/store/indexes.ts';
import { isWithin, toToken } from '../http/inputs.ts';
import type { Api } from '../http/route.ts';
import {
  catchUp,
  isJudged,
  type JudgedPodRecord,
  podsNamed,
  rejudge,
  trySight,
  UNREACHABLE,
} from '../pods/lookup.ts';
import { until } from './long-poll.ts';

/** How things stood when a wait began. A client that loops sends it back, so no death falls between two requests. */
export const beginning = z.strictObject({
  at: z.int().min(0),
  /** The pod that bore the name then; null for none; absent if the cluster could not say. */
  live: z.string().max(64).nullable().optional(),
  passedOver: z.array(z.string().max(64)).max(20),
});
type ResumeToken = z.output<typeof beginning>;

interface WaitRequest {
  timeout: number;
  createdAfter?: number;
  resume?: ResumeToken;
}

export interface PodWaitRequest extends WaitRequest {
  for: 'ready' | 'stopped';
  uid?: string;
  notUid?: string;
}

const CLOCKS_DIFFER_BY = 60 * SECOND;
const MAX_PODS_LISTED = 1000;

function outcomeOf({ state, stopped }: Verdict, goal: PodWaitRequest['for']): Outcome {
  if (goal === 'ready') return state === 'ready' ? 'met' : isDoomed(state) ? 'doomed' : 'timeout';
  return stopped ? 'met' : state === 'gone' || state === 'lost' || state === 'stuck' ? 'doomed' : 'timeout';
}

/** A creation time has whole seconds. Within the same second, podvigil's own first sight of the pod decides. */
function isCreatedAfter(record: JudgedPodRecord, moment: number | undefined): boolean {
  const createdAt = createdAtOf(record);
  if (moment === undefined || createdAt > moment) return true;
  return createdAt + SECOND > moment && (record.facts.memory.ungatedSeenAt ?? moment) >= moment;
}

export async function waitForPod(
  api: Api,
  ref: Omit<PodRef, 'uid'>,
  request: PodWaitRequest,
  signal: AbortSignal | undefined,
): Promise<PodWait> {
  const began = request.resume ?? (await begin(api, ref, request));
  const resume = toToken(began);
  const wasGone = (record: JudgedPodRecord) => {
    const { uid, state, since } = record.verdict;
    if (began.passedOver.includes(uid)) return true;
    if (uid === began.live) return false;
    return (
      (state === 'gone' && Date.parse(since) < began.at) ||
      (began.live !== undefined && createdAtOf(record) < began.at - CLOCKS_DIFFER_BY)
    );
  };
  const fits = (record: JudgedPodRecord) =>
    record.facts.uid !== request.notUid && isCreatedAfter(record, request.createdAfter);
  // Once the pod is known it is read by its key, which neither lags nor costs a query.
  let pinned = request.uid;

  return until<PodWait>(api, { timeoutMs: request.timeout, signal }, async (listen) => {
    listen(api.store.topic(PARTITIONS.named(ref.namespace, ref.name)));
    const byIndex = await podsNamed(api, ref, pinned);
    const unindexed =
      !pinned && began.live && !byIndex.some(({ facts }) => facts.uid === began.live)
        ? await podsNamed(api, ref, began.live)
        : [];
    const records = [...byIndex, ...unindexed].filter(fits);
    const record = request.uid ? records[0] : records.find((each) => !wasGone(each));
    if (!record) {
      // With no successor in sight, a pod that stopped and went is what a wait for `stopped` was after.
      const last = records.at(-1)?.verdict;
      const isMet = request.for === 'stopped' && last?.stopped === true && !began.live;
      return { done: isMet, value: { outcome: isMet ? 'met' : 'timeout', pod: isMet ? last : null, resume } };
    }
    pinned = record.facts.uid;
    const { verdict } = await rejudge(api, record, listen);
    // The cluster has said that it is gone; the table will say why in a moment.
    const outcome = wasGone(record) && !isDoomed(verdict.state) ? 'timeout' : outcomeOf(verdict, request.for);
    return { done: outcome !== 'timeout', value: { outcome, pod: verdict, resume } };
  });
}

/** The table may lag, so the cluster is asked which pod bears the name now. */
async function begin(api: Api, ref: Omit<PodRef, 'uid'>, request: PodWaitRequest): Promise<ResumeToken> {
  const at = api.clock.now();
  const known = await podsNamed(api, ref, request.uid);
  const snapshot = api.config.pools.some((pool) => covers(pool, ref.namespace))
    ? await trySight(api, ref)
    : UNREACHABLE;
  if (snapshot === UNREACHABLE) return { at, passedOver: [] };
  const current = snapshot && (await catchUp(api, snapshot));
  const live = snapshot?.ref.uid ?? null;
  const passedOver = known.map(({ facts }) => facts.uid).filter((uid) => uid !== live);
  // `createdAfter` may be the predecessor's own creationTimestamp.
  const isPredecessor =
    isJudged(current) && createdAtOf(current) === request.createdAfter && isDoomed(current.verdict.state);
  return { at, live, passedOver: isPredecessor && live ? [...passedOver, live] : passedOver };
}

export interface GroupWaitRequest extends WaitRequest {
  count: number;
  namespace?: string;
  selector?: Selector;
}

export async function waitForGroup(
  api: Api,
  pool: Pool,
  request: GroupWaitRequest,
  signal: AbortSignal | undefined,
): Promise<GroupWait> {
  const { store, poolCaches } = api;
  const began = request.resume ?? { at: api.clock.now(), passedOver: [] };
  const mayFit = (pod: PodSummary) =>
    isWithin(request, pod) && pod.createdAt + SECOND > (request.createdAfter ?? 0);
  const verdictsOf = async (pods: PodSummary[]) => {
    const records = (
      await store.pods.getMany(pods.slice(0, Math.max(MAX_PODS_LISTED, request.count)).map(({ uid }) => uid))
    ).filter(isJudged);
    return records
      .filter((record) => isCreatedAfter(record, request.createdAfter))
      .map(({ verdict }) => verdict);
  };

  const { outcome, pods, culprit } = await until<{ outcome: Outcome; pods: PodSummary[]; culprit?: Verdict }>(
    api,
    { timeoutMs: request.timeout, signal, restMs: 20 },
    async (listen) => {
      listen(store.topic(PARTITIONS.live(pool.name)));
      const pods = (await poolCaches.pods(pool.name, true)).filter(mayFit);
      const ready = pods.filter(({ state }) => state === 'ready');
      // The roster only proposes; the records themselves are read before anything is promised.
      const isMet =
        ready.length >= request.count &&
        (await verdictsOf(ready)).filter(({ state }) => state === 'ready').length >= request.count;
      if (isMet) return { done: true, value: { outcome: 'met', pods: ready } };

      const suspects = pods.filter(({ state }) => isDoomed(state));
      for await (const { brief } of store.scan<PodSummary>('list', PARTITIONS.gone(pool.name), {
        above: sortableTime(began.at),
      })) {
        if (mayFit(brief) && suspects.push(brief) >= MAX_PODS_LISTED) break;
      }
      const culprit = (await verdictsOf(suspects)).find(({ state }) => isDoomed(state));
      return {
        done: culprit !== undefined,
        value: { outcome: culprit ? 'doomed' : 'timeout', pods, culprit },
      };
    },
  );
  const others = (await verdictsOf(pods)).filter(({ uid }) => uid !== culprit?.uid);
  return { outcome, pods: culprit ? [culprit, ...others] : others, resume: toToken(began) };
}
