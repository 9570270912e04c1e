import * as z from 'zod';
import type { LogAbsence, ReapAnswer, Verdict } from '../../../shared/contract.ts';
import type { ReaperState } from '../../../shared/domain/pauses.ts';
import { pauseOf } from '../../../shared/domain/pauses.ts';
import { decideReap, reapAnswer } from '../../../shared/domain/reaping/decide.ts';
import type { PodRecord } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isDoomed } from '../../../shared/domain/verdict/judge.ts';
import { readReaperState } from '../../../shared/services/pauses.ts';
import {
  causes,
  cursor,
  decisions,
  flag,
  isWithin,
  limit,
  name,
  narrowing,
  podInPath,
  uid,
} from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import { poolOf, route } from '../http/route.ts';
import { hasCause } from './listing.ts';
import { podsNamed, rejudge } from './lookup.ts';

const MAX_RECORDS_READ = 1000;

function withPause(response: ReapAnswer, reaper: ReaperState, pool: string | null): ReapAnswer {
  const pause = response.decision === 'due' && pauseOf(reaper, pool);
  return pause ? { ...response, reason: `${response.reason} ${pause}` } : response;
}

/** Its record no longer follows it, and may read `ready` long after it has gone. */
const hasLeftItsPool = ({ pool, state }: Verdict) => pool === null && state !== 'gone';

function whyNoLog({ log }: PodRecord, pool: Pool | undefined, mayRead: boolean): LogAbsence {
  if (!log) return pool?.logTail === 0 ? 'off' : 'no-failure';
  if (!mayRead) return 'forbidden';
  return log === 'owed' ? 'pending' : 'unavailable';
}

export const podRoutes = [
  route({
    endpoint: 'GET /v1/pods/{namespace}/{name}',
    summary: 'The verdict on the newest pod of a name, with its timeline.',
    needs: 'read',
    input: z.strictObject({
      uid: uid.optional(),
      left: flag
        .optional()
        .describe('Whether to answer for a pod that has left its pool, as it was last seen.'),
      namesakes: flag.optional().describe('Whether to list the other pods of this name.'),
    }),
    response: 'PodDetail',
    handle: async ({ api, input, params, caller }) => {
      const ref = podInPath(params);
      const record = (await podsNamed(api, ref, input.uid)).at(-1);
      const hasLeft = record?.facts.newest && record.verdict.pool === null;
      if (!record || (hasLeft && !input.left)) {
        throw new ApiError(
          'pod-not-found',
          hasLeft
            ? `Pod ${ref.namespace}/${ref.name} has left its pool.`
            : `No pool has, or lately had, a pod ${ref.namespace}/${ref.name}.`,
        );
      }
      const mayReadLog = record.log !== undefined && (await caller.may('read-logs', ref));
      // A pod's own token may ask about that pod, but not about earlier ones.
      const listsNamesakes = input.namesakes && (await caller.may('read', ref));
      const [judgement, log, named] = await Promise.all([
        rejudge(api, record),
        mayReadLog ? api.store.logs.get(record.facts.uid) : undefined,
        listsNamesakes ? podsNamed(api, ref) : undefined,
      ]);
      const pod = record.facts.newest?.pod;
      const reap = reapAnswer(
        decideReap(pod, judgement, judgement.pool, api.clock.now()),
        record.reap,
        pod,
        judgement.verdict.state === 'gone',
      );
      return {
        ...judgement.verdict,
        history: record.timeline,
        reap:
          reap.decision === 'due'
            ? withPause(reap, await readReaperState(api), judgement.verdict.pool)
            : reap,
        logTail: log?.text ?? null,
        logAbsence: log ? null : whyNoLog(record, judgement.pool, mayReadLog),
        namesakes: named
          ?.flatMap(({ verdict }) =>
            verdict.uid === record.facts.uid || hasLeftItsPool(verdict) ? [] : verdict,
          )
          .reverse(),
      };
    },
  }),

  route({
    endpoint: 'GET /v1/reaper/plan',
    summary: 'What the reaper makes of each dead or doomed pod that still exists.',
    needs: 'operate',
    input: z.strictObject({
      ...narrowing,
      pool: z.string().optional(),
      node: name.optional(),
      cause: causes.optional(),
      decision: decisions.optional(),
      limit,
      cursor,
    }),
    response: 'Plan',
    handle: async ({ api, input }) => {
      const { decision, limit, cursor } = input;
      const pools = input.pool ? [poolOf(api, input.pool)] : api.config.pools;
      const queries = pools.map(({ name }) => api.store.pods.liveIn(name));
      // Completions can pile up by the thousand, and are mostly never due.
      const skipsSucceeded =
        decision?.every((each) => each === 'due' || each === 'would-reap') &&
        pools.every(({ reap }) => reap.succeededAfter === 'never');
      // The index does not hold the decision, so a filter on it has to read more records than it returns.
      const batch = await pageOf(queries, {
        limit: decision ? MAX_RECORDS_READ : limit,
        cursor,
        keep: (pod) =>
          isDoomed(pod.state) &&
          !(skipsSucceeded && pod.state === 'succeeded') &&
          isWithin(input, pod) &&
          hasCause(input.cause, pod.cause),
      });
      const [records, reaper] = await Promise.all([api.store.pods.getMany(batch.ids), readReaperState(api)]);
      const plan = records
        .filter(isJudged)
        .flatMap(({ verdict, reap: { answer } }) =>
          answer && (!decision || decision.includes(answer.decision))
            ? { pod: verdict, reap: withPause(answer, reaper, verdict.pool) }
            : [],
        );
      if (plan.length <= limit) return { plan, cursor: batch.cursor };

      const wanted = new Set(plan.map(({ pod }) => pod.uid));
      const page = await pageOf(queries, { limit, cursor, keep: ({ uid }) => wanted.has(uid) });
      return {
        plan: plan.filter(({ pod }) => page.ids.includes(pod.uid)),
        cursor: page.cursor ?? batch.cursor,
      };
    },
  }),
];
