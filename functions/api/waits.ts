import * as z from 'zod';
import { covers } from '../../shared/config/pools.ts';
import type { Selector } from '../../shared/config/selector.ts';
import type { Pool } from '../../shared/config/types.ts';
import type { GroupWait, Outcome, PodWait, Verdict } from '../../shared/contract.ts';
import type { PodRef } from '../../shared/facts/types.ts';
import { createdAtOf, PARTITIONS } from '../../shared/store/filings.ts';
import type { PodBrief } from '../../shared/store/records.ts';
import { sortableTime } from '../../shared/store/table.ts';
import { SECOND } from '../../shared/time.ts';
import { isDoomed } from '../../shared/verdict/judge.ts';
import { isWithin, toToken } from './inputs.ts';
import { catchUp, isJudged, type Judged, judgeAfresh, podsNamed, trySight, UNREACHABLE } from './lookup.ts';
import type { Api } from './route.ts';
import { until } from './until.ts';

/** How things stood when a wait began. A client that loops sends it back, so no death falls between two requests. */
export const beginning = z.strictObject({
  at: z.int().min(0),
  /** The pod that bore the name then; null for none; absent if the cluster could not say. */
  live: z.string().max(64).nullable().optional(),
  passedOver: z.array(z.string().max(64)).max(20),
});
type Beginning = z.output<typeof beginning>;

interface Terms {
  timeout: number;
  createdAfter?: number;
  resume?: Beginning;
}

export interface PodTerms extends Terms {
  for: 'ready' | 'stopped';
  uid?: string;
  notUid?: string;
}

const CLOCKS_DIFFER_BY = 60 * SECOND;
const MOST_PODS_LISTED = 1000;

function outcomeOf({ state, stopped }: Verdict, goal: PodTerms['for']): Outcome {
  if (goal === 'ready') return state === 'ready' ? 'met' : isDoomed(state) ? 'doomed' : 'timeout';
  return stopped ? 'met' : state === 'gone' || state === 'lost' || state === 'stuck' ? 'doomed' : 'timeout';
}

/** A creation time has whole seconds. Within the same second, podvigil's own first sight of the pod decides. */
function isCreatedAfter(record: Judged, moment: number | undefined): boolean {
  const createdAt = createdAtOf(record);
  if (moment === undefined || createdAt > moment) return true;
  return createdAt + SECOND > moment && (record.facts.memory.ungatedSeenAt ?? moment) >= moment;
}

export async function waitForPod(
  api: Api,
  ref: Omit<PodRef, 'uid'>,
  terms: PodTerms,
  signal: AbortSignal | undefined,
): Promise<PodWait> {
  const began = terms.resume ?? (await begin(api, ref, terms));
  const resume = toToken(began);
  const wasGone = (record: Judged) => {
    const { uid, state, since } = record.verdict;
    if (began.passedOver.includes(uid)) return true;
    if (uid === began.live) return false;
    return (
      (state === 'gone' && Date.parse(since) < began.at) ||
      (began.live !== undefined && createdAtOf(record) < began.at - CLOCKS_DIFFER_BY)
    );
  };
  const fits = (record: Judged) =>
    record.facts.uid !== terms.notUid && isCreatedAfter(record, terms.createdAfter);
  // Once the pod is known it is read by its key, which neither lags nor costs a query.
  let pinned = terms.uid;

  return until<PodWait>(api, { timeoutMs: terms.timeout, signal }, async (listen) => {
    listen(api.store.topic(PARTITIONS.named(ref.namespace, ref.name)));
    const byIndex = await podsNamed(api, ref, pinned);
    const unindexed =
      !pinned && began.live && !byIndex.some(({ facts }) => facts.uid === began.live)
        ? await podsNamed(api, ref, began.live)
        : [];
    const records = [...byIndex, ...unindexed].filter(fits);
    const record = terms.uid ? records[0] : records.find((each) => !wasGone(each));
    if (!record) {
      // With no successor in sight, a pod that stopped and went is what a wait for `stopped` was after.
      const last = records.at(-1)?.verdict;
      const isMet = terms.for === 'stopped' && last?.stopped === true && !began.live;
      return { done: isMet, value: { outcome: isMet ? 'met' : 'timeout', pod: isMet ? last : null, resume } };
    }
    pinned = record.facts.uid;
    const { verdict } = await judgeAfresh(api, record, listen);
    // The cluster has said that it is gone; the table will say why in a moment.
    const outcome = wasGone(record) && !isDoomed(verdict.state) ? 'timeout' : outcomeOf(verdict, terms.for);
    return { done: outcome !== 'timeout', value: { outcome, pod: verdict, resume } };
  });
}

/** The table may lag, so the cluster is asked which pod bears the name now. */
async function begin(api: Api, ref: Omit<PodRef, 'uid'>, terms: PodTerms): Promise<Beginning> {
  const at = api.clock.now();
  const known = await podsNamed(api, ref, terms.uid);
  const sighting = api.config.pools.some((pool) => covers(pool, ref.namespace))
    ? await trySight(api, ref)
    : UNREACHABLE;
  if (sighting === UNREACHABLE) return { at, passedOver: [] };
  const current = sighting && (await catchUp(api, sighting));
  const live = sighting?.ref.uid ?? null;
  const passedOver = known.map(({ facts }) => facts.uid).filter((uid) => uid !== live);
  // `createdAfter` may be the predecessor's own creationTimestamp.
  const isPredecessor =
    isJudged(current) && createdAtOf(current) === terms.createdAfter && isDoomed(current.verdict.state);
  return { at, live, passedOver: isPredecessor && live ? [...passedOver, live] : passedOver };
}

export interface GroupTerms extends Terms {
  count: number;
  namespace?: string;
  selector?: Selector;
}

export async function waitForGroup(
  api: Api,
  pool: Pool,
  terms: GroupTerms,
  signal: AbortSignal | undefined,
): Promise<GroupWait> {
  const { store, rosters } = api;
  const began = terms.resume ?? { at: api.clock.now(), passedOver: [] };
  const mayFit = (pod: PodBrief) =>
    isWithin(terms, pod) && pod.createdAt + SECOND > (terms.createdAfter ?? 0);
  const verdictsOf = async (pods: PodBrief[]) => {
    const records = (
      await store.pods.getMany(pods.slice(0, Math.max(MOST_PODS_LISTED, terms.count)).map(({ uid }) => uid))
    ).filter(isJudged);
    return records
      .filter((record) => isCreatedAfter(record, terms.createdAfter))
      .map(({ verdict }) => verdict);
  };

  const { outcome, pods, culprit } = await until<{ outcome: Outcome; pods: PodBrief[]; culprit?: Verdict }>(
    api,
    { timeoutMs: terms.timeout, signal, restMs: 20 },
    async (listen) => {
      listen(store.topic(PARTITIONS.live(pool.name)));
      const pods = (await rosters.pods(pool.name, true)).filter(mayFit);
      const ready = pods.filter(({ state }) => state === 'ready');
      // The roster only proposes; the records themselves are read before anything is promised.
      const isMet =
        ready.length >= terms.count &&
        (await verdictsOf(ready)).filter(({ state }) => state === 'ready').length >= terms.count;
      if (isMet) return { done: true, value: { outcome: 'met', pods: ready } };

      const suspects = pods.filter(({ state }) => isDoomed(state));
      for await (const { brief } of store.scan<PodBrief>('list', PARTITIONS.gone(pool.name), {
        above: sortableTime(began.at),
      })) {
        if (mayFit(brief) && suspects.push(brief) >= MOST_PODS_LISTED) break;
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
