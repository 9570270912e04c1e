import * as z from 'zod';
import { LEASE_STATUSES } from '../../../shared/contract.ts';
import { duration } from '../../../shared/lib/duration-schema.ts';
import { DAY, SECOND } from '../../../shared/lib/time.ts';
import { picking, podName, uid, waitTime } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { poolOf, route } from '../http/route.ts';
import { pick } from '../picks/pick.ts';
import { grant, release, renew } from './leases.ts';
import { grantNamed } from './named-lease.ts';

const ttl = duration.refine((ms) => ms >= SECOND && ms <= DAY, 'expected from 1s to 24h').prefault('60s');

const rejoin = z
  .string()
  .max(100)
  .optional()
  .describe('With pod: an earlier lease of the same work there. It passes the line, and a drain.');

export const leaseRoutes = [
  route({
    endpoint: 'POST /v1/pools/{pool}/leases',
    summary: 'Leases a pod: one that is picked, or the one that is named.',
    needs: 'use',
    status: 201,
    input: z.strictObject({ ...picking, pod: podName.optional(), uid: uid.optional(), rejoin, ttl }),
    response: 'Lease',
    handle: async ({ api, input, params, signal }) => {
      const pool = poolOf(api, params.pool);
      const { pod } = input;
      if ((input.uid || input.rejoin) && !pod)
        throw new ApiError('invalid-request', `${input.uid ? 'uid' : 'rejoin'} goes with pod.`);
      const lease = await (pod
        ? grantNamed(api, pool, { ...input, pod }, signal)
        : pick(api, pool, input, signal, (candidate, kept) => grant(api, pool, candidate, kept, input)));
      if (!signal?.aborted) return lease;
      await release(api, lease.id);
      throw new ApiError('busy', 'The request was given up before it could be answered.');
    },
  }),

  route({
    endpoint: 'PUT /v1/leases/{id}',
    summary: 'Renews a lease. With wait, answers as soon as its status differs.',
    needs: 'token',
    input: z.strictObject({ wait: waitTime.default(0), status: z.enum(LEASE_STATUSES).default('held') }),
    response: 'Lease',
    handle: ({ api, input, params, caller, signal }) => renew(api, caller, params.id ?? '', input, signal),
  }),

  route({
    endpoint: 'DELETE /v1/leases/{id}',
    summary: 'Releases a lease.',
    needs: 'token',
    status: 204,
    input: z.strictObject({}),
    response: 'Nothing',
    handle: ({ api, params }) => release(api, params.id ?? '').then(() => null),
  }),
];
