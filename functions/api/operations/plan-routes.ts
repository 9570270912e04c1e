import * as z from 'zod';
import { withPause } from '../../../shared/domain/pauses.ts';
import { reapAnswerOf } from '../../../shared/domain/reaping/decide.ts';
import { isJudged, type PodSummary } from '../../../shared/domain/records/pod.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isDoomed } from '../../../shared/domain/verdict/outcome.ts';
import { sortableTime } from '../../../shared/ports/table.ts';
import { readReaperState } from '../../../shared/services/pauses.ts';
import { causes, cursor, decisions, flag, limit, name, narrowing } from '../http/inputs.ts';
import { pageOf, sorted } from '../http/paging.ts';
import { byName, presentPods } from '../pods/listing.ts';
import { poolOf, route } from '../routing/route.ts';

const MAX_RECORDS_READ = 1000;

/** An entry that an earlier format wrote has neither field. */
const mayHaveTime = ({ reapAt, work }: PodSummary) => reapAt !== undefined || work === undefined;

/** What will really be deleted comes first, then what a dry run would delete, each by its time. */
const urgencyOf = (pod: PodSummary, { reap }: Pool) =>
  `${pod.reapAt === undefined ? 2 : Number(reap.mode !== 'on')} ${sortableTime(pod.reapAt ?? 0)}`;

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
      order: z.enum(['name', 'due']).default('name'),
      scheduled: flag.optional().describe('Leaves out the pods that are kept with no end in sight.'),
      limit,
      cursor,
    }),
    response: 'Plan',
    handle: async ({ api, input }) => {
      const { decision, scheduled, limit, cursor } = input;
      const pools = input.pool ? [poolOf(api, input.pool)] : api.config.pools;
      // Completions can pile up by the thousand, and are mostly never due.
      const needsTime = scheduled || decision?.every((each) => each === 'due' || each === 'would-reap');
      const rows = pools.map(async (pool, place) =>
        (await presentPods(api, pool, { ...input, placeholders: false }))
          .filter((pod) => isDoomed(pod.state) && (mayHaveTime(pod) || !needsTime))
          .map((pod) => ({
            id: pod.uid,
            key: `${input.order === 'due' ? urgencyOf(pod, pool) : sortableTime(place)} ${byName(pod)}`,
            value: pod,
          })),
      );
      const source = sorted((await Promise.all(rows)).flat());
      // The index does not hold the decision, so a filter on it has to read more records than it returns.
      const batch = await pageOf([source], { limit: decision ? MAX_RECORDS_READ : limit, cursor });
      const [records, reaper] = await Promise.all([api.store.pods.getMany(batch.ids), readReaperState(api)]);
      const plan = records.filter(isJudged).flatMap((record) => {
        const answer = reapAnswerOf(record);
        const isWanted =
          answer && (decision?.includes(answer.decision) ?? true) && (answer.dueAt || !scheduled);
        return isWanted ? { pod: record.verdict, reap: withPause(answer, reaper, record.verdict.pool) } : [];
      });
      if (plan.length <= limit) return { plan, cursor: batch.cursor };

      const wanted = new Set(plan.map(({ pod }) => pod.uid));
      const page = await pageOf([source], { limit, cursor, keep: ({ uid }) => wanted.has(uid) });
      return { plan: plan.slice(0, limit), cursor: page.cursor ?? batch.cursor };
    },
  }),
];
