import * as z from 'zod';
import { withPause } from '../../../shared/domain/pauses.ts';
import { reapAnswerOf } from '../../../shared/domain/reaping/decide.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { isDoomed } from '../../../shared/domain/verdict/outcome.ts';
import { readReaperState } from '../../../shared/services/pauses.ts';
import { causes, cursor, decisions, isWithin, limit, name, narrowing } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { hasCause } from '../pods/listing.ts';
import { poolOf, route } from '../routing/route.ts';

const MAX_RECORDS_READ = 1000;

export const planRoutes = [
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
      const plan = records.filter(isJudged).flatMap((record) => {
        const answer = reapAnswerOf(record);
        const isWanted = answer && (!decision || decision.includes(answer.decision));
        return isWanted ? { pod: record.verdict, reap: withPause(answer, reaper, record.verdict.pool) } : [];
      });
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
