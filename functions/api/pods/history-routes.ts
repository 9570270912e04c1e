import * as z from 'zod';
import type { DeathCounts } from '../../../shared/contract.ts';
import type { HistorySummary } from '../../../shared/domain/records/history.ts';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { causes, cursor, isWithin, limit, name, narrowing, since, states } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { poolOf, route } from '../http/route.ts';

const BUCKETS = [
  10 * SECOND,
  30 * SECOND,
  MINUTE,
  5 * MINUTE,
  15 * MINUTE,
  30 * MINUTE,
  HOUR,
  3 * HOUR,
  6 * HOUR,
  DAY,
];
const MAX_BUCKETS = 60;
const MAX_COUNTED = 20_000;

const filters = { ...narrowing, pool: z.string().optional(), node: name.optional(), since: since.optional() };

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
      return { entries: records.map(({ at, event, pod }) => ({ at, event, pod })), cursor: page.cursor };
    },
  }),

  route({
    endpoint: 'GET /v1/history/deaths',
    summary: 'Pods that died, counted once each, by cause and time.',
    needs: 'read',
    input: z.strictObject(filters),
    response: 'Deaths',
    handle: async ({ api, input }) => {
      const pool = input.pool && poolOf(api, input.pool).name;
      const now = api.clock.now();
      const from = Math.min(now, Math.max(input.since?.(now) ?? now - HOUR, now - MAX_BUCKETS * DAY));
      const width = BUCKETS.find((ms) => (now - from) / ms <= MAX_BUCKETS) ?? DAY;
      const first = Math.floor(from / width);
      const buckets: DeathCounts['buckets'] = Array.from(
        { length: Math.floor(now / width) - first + 1 },
        (_, i) => ({ at: iso((first + i) * width), counts: {} }),
      );

      const keep = (entry: HistorySummary) =>
        entry.event === 'state' &&
        entry.state !== 'stuck' &&
        isWithin(input, entry) &&
        (!pool || entry.pool === pool);
      const page = await pageOf<HistorySummary & { at: number }>([api.store.history.since(from)], {
        limit: MAX_COUNTED,
        keep,
      });
      // A pod counts when it was first doomed, under the cause that it was last given.
      const deaths = new Map<string, { at: number; cause: HistorySummary['cause'] }>();
      for (const { uid, at, cause } of page.values)
        deaths.set(uid, { at, cause: deaths.get(uid)?.cause ?? cause });
      for (const { at, cause } of deaths.values()) {
        const counts = buckets[Math.floor(at / width) - first]?.counts;
        if (counts && cause && cause !== 'completed') counts[cause] = (counts[cause] ?? 0) + 1;
      }
      return { bucketSeconds: width / SECOND, buckets, truncated: page.cursor !== null };
    },
  }),
];
