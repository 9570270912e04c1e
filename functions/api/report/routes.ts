import * as z from 'zod';
import type { DeathCounts } from '../../../shared/contract.ts';
import { NO_KEY, REPORT_KEYS } from '../../../shared/contract.ts';
import type { Death } from '../../../shared/domain/report/ending.ts';
import { verdictAt } from '../../../shared/domain/report/ending.ts';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { reportKeptFor } from '../../../shared/services/hours.ts';
import { readReportOverTime } from '../../../shared/services/report.ts';
import { forbidden } from '../access/authorize.ts';
import type { Reach } from '../http/inputs.ts';
import { causes, cursor, flag, isInReach, isWithin, limit, name, since } from '../http/inputs.ts';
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

const keyText = z.string().max(400).optional();

/** They narrow deaths as the report's rows and columns do. */
const deathFilters = z.strictObject({
  ...filters,
  cause: causes.optional(),
  node: keyText.describe(`\`${NO_KEY}\` stands for no node, and likewise for no team or project.`),
  team: keyText,
  project: keyText,
  retryable: flag.optional().describe("Whether it was the platform's fault."),
  rerun: flag.optional().describe('Whether podvigil ran its job again.'),
});

function filterOf(api: Api, input: z.output<typeof deathFilters> & Reach) {
  const pool = input.pool && poolOf(api, input.pool).name;
  const narrowing = { ...input, node: undefined };
  return (death: Death) =>
    isWithin(narrowing, death) &&
    (!pool || death.pool === pool) &&
    hasCause(input.cause, death.cause) &&
    (['node', 'team', 'project'] as const).every((by) => !input[by] || input[by] === (death[by] ?? NO_KEY)) &&
    (['retryable', 'rerun'] as const).every(
      (is) => input[is] === undefined || input[is] === (death[is] ?? false),
    );
}

export const reportRoutes = [
  route({
    endpoint: 'GET /v1/deaths',
    summary: 'Pods that died, once each, newest first.',
    needs: 'read',
    input: deathFilters.extend({ limit, cursor }),
    response: 'DeathList',
    handle: async ({ api, input }) => {
      const query = api.store.endings.deaths(input.since?.(api.clock.now()));
      const page = await pageOf([query], { ...input, keep: filterOf(api, input) });
      const records = await api.store.pods.getEach(page.values.map(({ uid }) => uid));
      const deaths = page.values.flatMap((death) => {
        const pod = records.get(death.uid)?.verdict;
        return pod ? { at: iso(death.at), pod: verdictAt(pod, death), rerun: death.rerun ?? false } : [];
      });
      return { deaths, keptSince: keptSince(api, input, api.config.historyFor), cursor: page.cursor };
    },
  }),

  route({
    endpoint: 'GET /v1/history/deaths',
    summary: 'Pods that died, counted once each, by cause and time.',
    needs: 'read',
    input: deathFilters,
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
        retryable: page.values.filter(({ retryable }) => retryable).length,
        reruns: page.values.filter(({ rerun }) => rerun).length,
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
      team: keyText,
      by: z.enum(REPORT_KEYS).default('team'),
      overTime: flag.optional().describe('Whether to add the totals of each hour, or of each longer step.'),
    }),
    response: 'Report',
    handle: async ({ api, input, caller }) => {
      const { by, team, namespace: named, namespaces } = input;
      // An empty report would say that nothing has died.
      if (namespaces?.length === 0)
        throw forbidden(caller, 'read', named ? `in namespace ${named}` : "in a pool's namespace");
      const only = input.pool && poolOf(api, input.pool).name;
      const now = api.clock.now();
      const from = Math.max(input.since(now), now - Math.min(reportKeptFor(api.config), LONGEST_REPORT));
      const includes = (namespace: string, pool: string) =>
        isInReach(namespaces, namespace) && namespace === (named ?? namespace) && pool === (only ?? pool);
      const stepMs = BUCKETS.find((ms) => ms >= HOUR && (now - from) / ms <= MAX_BUCKETS) ?? DAY;
      const { rows, steps } = await readReportOverTime(api, { by, team, since: from, includes }, stepMs);
      return {
        since: iso(from),
        truncated: from > input.since(now) || undefined,
        by,
        rows,
        overTime: input.overTime ? { stepSeconds: stepMs / SECOND, steps } : undefined,
      };
    },
  }),
];
