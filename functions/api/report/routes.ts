import * as z from 'zod';
import type { CauseKind, DeathCounts } from '../../../shared/contract.ts';
import { REPORT_KEYS } from '../../../shared/contract.ts';
import type { Death } from '../../../shared/domain/report/ending.ts';
import { verdictAt } from '../../../shared/domain/report/ending.ts';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { readReport, reportKeptFor } from '../../../shared/services/report.ts';
import type { Narrowing } from '../http/inputs.ts';
import { causes, cursor, isInReach, isWithin, limit, name, since } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { filters, keptSince } from '../pods/history-routes.ts';
import { hasCause } from '../pods/listing.ts';
import type { Api } from '../pools/caches.ts';
import { poolOf, route } from '../routing/route.ts';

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
const LONGEST_REPORT = 400 * DAY;

function filterOf(api: Api, input: Narrowing & { pool?: string; cause?: CauseKind[] }) {
  const pool = input.pool && poolOf(api, input.pool).name;
  return (death: Death) =>
    isWithin(input, death) && (!pool || death.pool === pool) && hasCause(input.cause, death.cause);
}

export const reportRoutes = [
  route({
    endpoint: 'GET /v1/deaths',
    summary: 'Pods that died, once each, newest first.',
    needs: 'read',
    input: z.strictObject({ ...filters, cause: causes.optional(), limit, cursor }),
    response: 'DeathList',
    handle: async ({ api, input }) => {
      const query = api.store.endings.deaths(input.since?.(api.clock.now()));
      const page = await pageOf([query], { ...input, keep: filterOf(api, input) });
      const records = await api.store.pods.getEach(page.values.map(({ uid }) => uid));
      const deaths = page.values.flatMap((death) => {
        const pod = records.get(death.uid)?.verdict;
        return pod ? { at: iso(death.at), pod: verdictAt(pod, death) } : [];
      });
      return { deaths, keptSince: keptSince(api, input, api.config.historyFor), cursor: page.cursor };
    },
  }),

  route({
    endpoint: 'GET /v1/history/deaths',
    summary: 'Pods that died, counted once each, by cause and time.',
    needs: 'read',
    input: z.strictObject({ ...filters, cause: causes.optional() }),
    response: 'Deaths',
    handle: async ({ api, input }) => {
      const now = api.clock.now();
      const keptFor = Math.min(reportKeptFor(api.config), MAX_BUCKETS * DAY);
      const from = Math.min(now, Math.max(input.since?.(now) ?? now - HOUR, now - MAX_BUCKETS * DAY));
      const width = BUCKETS.find((ms) => (now - from) / ms <= MAX_BUCKETS) ?? DAY;
      const first = Math.floor(from / width);
      const buckets: DeathCounts['buckets'] = Array.from(
        { length: Math.floor(now / width) - first + 1 },
        (_, i) => ({ at: iso((first + i) * width), counts: {} }),
      );

      const keep = filterOf(api, input);
      const page = await pageOf([api.store.endings.deaths(from)], { limit: MAX_COUNTED, keep });
      for (const { at, cause } of page.values) {
        const counts = buckets[Math.floor(at / width) - first]?.counts;
        if (counts) counts[cause] = (counts[cause] ?? 0) + 1;
      }
      return {
        bucketSeconds: width / SECOND,
        buckets,
        truncated: page.cursor !== null || keptSince(api, input, keptFor) !== undefined,
      };
    },
  }),

  route({
    endpoint: 'GET /v1/report',
    summary: 'Deaths, and the hours of work that they interrupted at most.',
    needs: 'read',
    input: z.strictObject({
      since: since.prefault('7d'),
      pool: z.string().optional(),
      namespace: name.optional(),
      by: z.enum(REPORT_KEYS).default('team'),
    }),
    response: 'Report',
    handle: async ({ api, input }) => {
      const { by, namespace: named, namespaces } = input;
      const only = input.pool && poolOf(api, input.pool).name;
      const now = api.clock.now();
      const from = Math.max(input.since(now), now - Math.min(reportKeptFor(api.config), LONGEST_REPORT));
      const includes = (namespace: string, pool: string) =>
        isInReach(namespaces, namespace) && namespace === (named ?? namespace) && pool === (only ?? pool);
      return {
        since: iso(from),
        truncated: from > input.since(now) || undefined,
        by,
        rows: await readReport(api, { by, since: from, includes }),
      };
    },
  }),
];
