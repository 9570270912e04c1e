import * as z from 'zod';
import { LEASE_STATUSES } from '../../../shared/contract.ts';
import { duration } from '../../../shared/lib/duration-schema.ts';
import { DAY, SECOND } from '../../../shared/lib/time.ts';
import { releaseLease } from '../../../shared/services/leases.ts';
import { picking, podName, uid, waitTime } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { pick } from '../picks/pick.ts';
import { poolOf, route } from '../routing/route.ts';
import { grant } from './grant.ts';
import { grantNamed } from './named-lease.ts';
import { endListedLease, leaseNotFound, renew } from './renew.ts';

const ttl = duration
  .refine((ms) => ms >= SECOND && ms <= DAY, 'expected from 1s to 24h')
  .optional()
  .describe('60s, or 2m for a client that sleeps between its requests.');

const rejoin = z
  .string()
  .max(100)
  .optional()
  .describe(
    'With pod: a lease of the same work there. A live one passes a drain, and one that has just expired also the line.',
  );

export const leaseRoutes = [
  route({
    endpoint: 'POST /v1/pools/{pool}/leases',
    summary: 'Leases a pod: one that is picked, or the one that is named.',
    needs: 'use',
    status: 201,
    input: z.strictObject({ ...picking, pod: podName.optional(), uid: uid.optional(), rejoin, ttl }),
    response: 'Lease',
    handle: async ({ api, input: given, params, waiting }) => {
      const input = { ...given, ttl: given.ttl ?? waiting.leaseTtl.usual, firstTtl: waiting.leaseTtl.first };
      const pool = poolOf(api, params.pool);
      const { pod } = input;
      if ((input.uid || input.rejoin) && !pod)
        throw new ApiError('invalid-request', `${input.uid ? 'uid' : 'rejoin'} goes with pod.`);
      const lease = await (pod
        ? grantNamed(api, pool, { ...input, pod }, waiting)
        : pick(api, pool, input, waiting, (api, current, kept) => grant(api, pool, current, kept, input)));
      if (!waiting.signal?.aborted) return lease;
      await releaseLease(api, lease.id);
      throw new ApiError('busy', 'The request was given up before it could be answered.');
    },
  }),

  route({
    endpoint: 'PUT /v1/leases/{id}',
    summary: 'Renews a lease. With wait, answers as soon as its status differs.',
    needs: 'token',
    input: z.strictObject({ wait: waitTime.default(0), status: z.enum(LEASE_STATUSES).default('held') }),
    response: 'Lease',
    handle: ({ api, input, params, caller, waiting }) => renew(api, caller, params.id ?? '', input, waiting),
  }),

  route({
    endpoint: 'DELETE /v1/leases/{id}',
    summary: "Releases a lease. With the id that a listing shows, an operator ends anyone's.",
    needs: 'token',
    status: 204,
    input: z.strictObject({}),
    response: 'Nothing',
    handle: async ({ api, caller, params: { id = '' } }) => {
      if ((await endListedLease(api, caller, id)) || (await releaseLease(api, id))) return null;
      throw leaseNotFound();
    },
  }),
];
