import * as z from 'zod';
import { narrowing, ticket, wholeNumber } from '../http/inputs.ts';
import { isKnownListed, LISTED_WITHIN, notListed, untilListed } from '../pools/listed.ts';
import { poolOf, route } from '../routing/route.ts';
import { demandOf } from './demand.ts';
import { leaseCursor, listLeases } from './list-leases.ts';
import { giveUpTicket } from './tickets.ts';

export const lineRoutes = [
  route({
    endpoint: 'GET /v1/pools/{pool}/leases',
    summary: "Who holds a pool's pods, and who waits for one.",
    needs: 'read',
    input: z.strictObject({ ...narrowing, limit: wholeNumber(1000).default(1000), cursor: leaseCursor }),
    response: 'Leases',
    handle: async ({ api, input, params, caller }) =>
      listLeases(api, poolOf(api, params.pool), input, await caller.may('operate')),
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
