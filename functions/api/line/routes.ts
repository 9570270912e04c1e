import * as z from 'zod';
import type { ListedLease } from '../../../shared/contract.ts';
import { isLive, leaseId, listedKey } from '../../../shared/domain/leases/entries.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { whileLeased } from '../../../shared/domain/verdict/outcome.ts';
import { iso } from '../../../shared/lib/time.ts';
import { leasesIn } from '../../../shared/services/leases.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin, narrowing, ticket, wholeNumber } from '../http/inputs.ts';
import { fitting } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';
import { isKnownListed, LISTED_WITHIN, notListed, untilListed } from '../pools/listed.ts';
import { poolOf, route } from '../routing/route.ts';
import { demandOf, waitingWithin } from './demand.ts';
import { giveUpTicket } from './tickets.ts';

/** Up to one more than `limit`, pod by pod. */
async function listLeases(
  api: Api,
  pool: Pool,
  narrowing: Narrowing,
  limit: number,
  mayEnd: boolean,
): Promise<ListedLease[]> {
  const listed: ListedLease[] = [];
  for await (const { id } of api.store.slots.countsIn(pool.name).scan()) {
    const [slots, current] = await Promise.all([api.store.slots.get(id), currentVerdict(api, id, 'never')]);
    if (!slots || !current || !isWithin(narrowing, current.verdict)) continue;
    for (const [leaseKey, lease] of await leasesIn(api, slots)) {
      if (!isLive(lease, api.clock.now())) continue;
      const { holder = null, key = null, grantedAt } = lease;
      const { status } = leaseStatus(lease, pool.name, current.record, current);
      listed.push({
        id: mayEnd ? leaseId(id, listedKey(leaseKey)) : undefined,
        holder,
        key,
        status,
        grantedAt: iso(grantedAt),
        pod: whileLeased(current.verdict),
      });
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
    handle: async ({ api, input, params, caller }) => {
      const pool = poolOf(api, params.pool);
      const { limit } = input;
      const leases = await listLeases(api, pool, input, limit, await caller.may('operate'));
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
    handle: async ({ api, input, params, waiting }) => {
      const pool = poolOf(api, params.pool);
      // An autoscaler would take the 0 of a pool that has not been listed at its word.
      if (!isKnownListed(pool) && !(await untilListed(api, pool, input.namespace, LISTED_WITHIN, waiting)))
        throw notListed(pool);
      return demandOf(api, pool, input);
    },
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
      if (id) await giveUpTicket(api, id);
      return null;
    },
  }),
];
