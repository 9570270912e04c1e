import * as z from 'zod';
import type { HistorySummary } from '../../../shared/domain/records/history.ts';
import { iso } from '../../../shared/lib/time.ts';
import { causes, cursor, isWithin, limit, name, narrowing, since, states } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';
import { poolOf, route } from '../routing/route.ts';

export const filters = {
  ...narrowing,
  pool: z.string().optional(),
  node: name.optional(),
  since: since.optional(),
};

/** When the records begin, if a request asks for earlier ones. */
export function keptSince(
  { clock }: Api,
  { since }: { since?(now: number): number },
  keptFor: number,
): string | undefined {
  const now = clock.now();
  return since && since(now) < now - keptFor ? iso(now - keptFor) : undefined;
}

export const historyRoutes = [
  route({
    endpoint: 'GET /v1/history',
    summary: 'What befell the pods, newest first.',
    needs: 'read',
    input: z.strictObject({
      ...filters,
      cause: causes.optional(),
      state: states.optional(),
      event: z.enum(['state', 'reaped']).optional(),
      limit,
      cursor,
    }),
    response: 'History',
    handle: async ({ api, input }) => {
      const pool = input.pool && poolOf(api, input.pool).name;
      const { cause, state, event } = input;

      const keep = (entry: HistorySummary) =>
        isWithin(input, entry) &&
        (!pool || entry.pool === pool) &&
        (!event || entry.event === event) &&
        (!state || state.includes(entry.state)) &&
        (cause ? cause.some((kind) => kind === entry.cause) : entry.cause !== 'not-created');
      const page = await pageOf([api.store.history.since(input.since?.(api.clock.now()))], {
        ...input,
        keep,
      });
      const records = await api.store.history.getMany(page.ids);
      return {
        entries: records.map(({ at, event, pod }) => ({ at, event, pod })),
        keptSince: keptSince(api, input, api.config.historyFor),
        cursor: page.cursor,
      };
    },
  }),
];
