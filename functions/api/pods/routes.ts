import * as z from 'zod';
import type { ReapAnswer } from '../../../shared/contract.ts';
import type { ReaperState } from '../../../shared/domain/pauses.ts';
import { pauseOf } from '../../../shared/domain/pauses.ts';
import { decideReap, reapAnswer } from '../../../shared/domain/reaping/decide.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { isDoomed } from '../../../shared/domain/verdict/judge.ts';
import { readReaperState } from '../../../shared/services/pauses.ts';
import { cursor, isWithin, limit, narrowing, podInPath, uid } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import { poolOf, route } from '../http/route.ts';
import { podsNamed, rejudge } from './lookup.ts';

function withPause(response: ReapAnswer, reaper: ReaperState, pool: string | null): ReapAnswer {
  const pause = response.decision === 'due' && pauseOf(reaper, pool);
  return pause ? { ...response, reason: `${response.reason} ${pause}` } : response;
}

export const podRoutes = [
  route({
    endpoint: 'GET /v1/pods/{namespace}/{name}',
    summary: 'The verdict on the newest pod of a name, with its timeline.',
    needs: 'read',
    input: z.strictObject({ uid: uid.optional() }),
    response: 'PodDetail',
    handle: async ({ api, input, params, caller }) => {
      const ref = podInPath(params);
      const record = (await podsNamed(api, ref, input.uid)).at(-1);
      const hasLeft = record?.facts.newest && record.verdict.pool === null;
      if (!record || hasLeft) {
        throw new ApiError(
          'pod-not-found',
          hasLeft
            ? `Pod ${ref.namespace}/${ref.name} has left its pool.`
            : `No pool has, or lately had, a pod ${ref.namespace}/${ref.name}.`,
        );
      }
      const [judgement, log] = await Promise.all([
        rejudge(api, record),
        record.log && (await caller.may('read-logs', ref)) ? api.store.logs.get(record.facts.uid) : undefined,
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
      };
    },
  }),

  route({
    endpoint: 'GET /v1/reaper/plan',
    summary: 'What the reaper makes of each dead or doomed pod that still exists.',
    needs: 'operate',
    input: z.strictObject({ ...narrowing, pool: z.string().optional(), limit, cursor }),
    response: 'Plan',
    handle: async ({ api, input }) => {
      const pools = input.pool ? [poolOf(api, input.pool)] : api.config.pools;
      const queries = pools.map(({ name }) => api.store.pods.liveIn(name));
      const page = await pageOf(queries, {
        ...input,
        keep: (pod) => isDoomed(pod.state) && isWithin(input, pod),
      });
      const [records, reaper] = await Promise.all([api.store.pods.getMany(page.ids), readReaperState(api)]);
      const plan = records
        .filter(isJudged)
        .flatMap(({ verdict, reap }) =>
          reap.answer ? { pod: verdict, reap: withPause(reap.answer, reaper, verdict.pool) } : [],
        );
      return { plan, cursor: page.cursor };
    },
  }),
];
