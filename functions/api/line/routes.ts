import * as z from 'zod';
import type { ListedLease } from '../../../shared/contract.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { iso } from '../../../shared/lib/time.ts';
import { leasesIn } from '../../../shared/services/leases.ts';
import { fitting } from '../http/fitting.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin, narrowing, ticket, wholeNumber } from '../http/inputs.ts';
import type { Api } from '../http/route.ts';
import { poolOf, route } from '../http/route.ts';
import { isLive } from '../leases/leases.ts';
import { rejudge } from '../pods/lookup.ts';
import { demandOf, waitingWithin } from './demand.ts';
import { endTicket } from './wait-in-line.ts';

/** Up to one more than `limit`, pod by pod. */
async function listLeases(api: Api, pool: Pool, narrowing: Narrowing, limit: number): Promise<ListedLease[]> {
  const listed: ListedLease[] = [];
  for await (const { id } of api.store.leases.countsIn(pool.name).scan()) {
    const [slots, record] = await Promise.all([api.store.leases.get(id), api.store.pods.get(id)]);
    if (!slots || !isJudged(record) || !isWithin(narrowing, record.verdict)) continue;
    const [leases, judgement] = await Promise.all([leasesIn(api, slots), rejudge(api, record)]);
    for (const lease of leases.values()) {
      if (!isLive(lease, api.clock.now())) continue;
      const { holder = null, key = null, grantedAt } = lease;
      const { status } = leaseStatus(lease, pool.name, record, judgement);
      listed.push({ holder, key, status, grantedAt: iso(grantedAt), pod: judgement.verdict });
    }
    if (listed.length > limit) break;
  }
  return listed.sort((a, b) => Date.parse(a.grantedAt) - Date.parse(b.grantedAt));
}

export const lineRoutes = [
  route({
    endpoint: 'GET /v1/pools/{pool}/leases',
    summary: "Who holds a pool's pods, and who waits for one.",
    needs: 'read',
    input: z.strictObject({ ...narrowing, limit: wholeNumber(1000).default(1000) }),
    response: 'Leases',
    handle: async ({ api, input, params }) => {
      const pool = poolOf(api, params.pool);
      const { limit } = input;
      const leases = await listLeases(api, pool, input, limit);
      const waiting = waitingWithin(await api.poolCaches.lineOf(pool).read(true), pool, input);
      const listed = fitting(leases.slice(0, limit));
      return {
        leases: listed,
        waiting: waiting.slice(0, limit).map(({ holder = null, since }) => ({ holder, since: iso(since) })),
        truncated: leases.length > listed.length || waiting.length > limit,
      };
    },
  }),

  route({
    endpoint: 'GET /v1/pools/{pool}/demand',
    summary: 'How many pods the leases and the line call for, for an autoscaler.',
    needs: 'read',
    input: z.strictObject(narrowing),
    response: 'Demand',
    handle: ({ api, input, params }) => demandOf(api, poolOf(api, params.pool), input),
  }),

  route({
    endpoint: 'DELETE /v1/tickets/{ticket}',
    summary: 'Gives up a place in line.',
    needs: 'token',
    status: 204,
    input: z.strictObject({}),
    response: 'Nothing',
    handle: async ({ api, params }) => {
      const id = ticket.safeParse(params.ticket).data;
      if (id) await endTicket(api, id);
      return null;
    },
  }),
];
