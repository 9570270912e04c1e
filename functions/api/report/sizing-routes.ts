import * as z from 'zod';
import type { Span } from '../../../shared/domain/records/span.ts';
import { sizingOf, spanTotalsOf } from '../../../shared/domain/report/sizing.ts';
import { spanOfJob, spanOfLease, spanOfTicket } from '../../../shared/domain/report/span.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { DAY, hourOf, iso } from '../../../shared/lib/time.ts';
import { reportKeptFor } from '../../../shared/services/hours.ts';
import { leasesIn } from '../../../shared/services/leases.ts';
import { hasSpansSince, readSpanTotals } from '../../../shared/services/sizing.ts';
import { name, since } from '../http/inputs.ts';
import { isDemandWithin } from '../line/demand.ts';
import { poolsSeenBy } from '../pods/pool-routes.ts';
import type { Api } from '../pools/caches.ts';
import { poolOf, route } from '../routing/route.ts';

const LONGEST_PERIOD = 92 * DAY;

/** What has not been counted yet, as if it ended at `end`. */
async function openSpans(api: Api, pool: string, end: number): Promise<Span[]> {
  const { store, poolCaches } = api;
  const spans: Span[] = [];
  const leased = await poolCaches.of(pool).leaseCounts.read(true);
  for (const { uid, namespace, times } of await poolCaches.pods(pool, true))
    if (times && !leased.has(uid)) spans.push(spanOfJob({ pool, namespace }, times, end, false));
  await forEachLimited(await store.slots.getMany([...leased.keys()]), 8, async (slots) => {
    for (const lease of (await leasesIn(api, slots)).values())
      if (!lease.span) spans.push(spanOfLease(lease, slots.pod.namespace, Math.min(end, lease.expiresAt)));
  });
  for await (const { value } of store.tickets.lineOf(pool).scan())
    spans.push(spanOfTicket(value, end, value.expiresAt < end ? 'unserved' : undefined));
  return spans;
}

export const sizingRoutes = [
  route({
    endpoint: 'GET /v1/sizing',
    summary: "Each pool's peak demand in a period, and how long its work waited.",
    needs: 'read',
    input: z.strictObject({
      since: since.prefault('7d'),
      pool: z.string().optional(),
      namespace: name.optional(),
    }),
    response: 'Sizing',
    handle: async ({ api, input, caller }) => {
      const only = input.pool && poolOf(api, input.pool).name;
      const pools = (await poolsSeenBy(api, caller, input)).flatMap(({ name }) =>
        name === (only || name) ? poolOf(api, name) : [],
      );
      const now = api.clock.now();
      const asked = Math.min(now, input.since(now));
      const kept = Math.max(asked, now - Math.min(reportKeptFor(api.config), LONGEST_PERIOD));
      const from = hasSpansSince(kept, now) ? kept : hourOf(kept);
      const byName = new Map(pools.map((pool) => [pool.name, pool]));
      const isSeen = (span: Pick<Span, 'pool' | 'namespaces'>) => {
        const pool = byName.get(span.pool);
        return pool !== undefined && isDemandWithin(span.namespaces, pool, input);
      };
      // What has ended is read first, so that work which ends meanwhile is not counted twice.
      const ended = await readSpanTotals(api, from, isSeen);
      const sized = pools.map(async (pool) => {
        // Work that began within this very millisecond counts too.
        const open = (await openSpans(api, pool.name, now + 1)).filter((each) => each.until > from);
        const totals = ended.filter((total) => total.pool === pool.name);
        return sizingOf(pool, [...totals, ...spanTotalsOf(open.filter(isSeen))], from);
      });
      return { since: iso(from), truncated: kept > asked || undefined, pools: await Promise.all(sized) };
    },
  }),
];
