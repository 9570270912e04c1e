import * as z from 'zod';
import { LEASE_STATUSES, LONGEST_WAIT_MS } from '../../../shared/contract.ts';
import { duration } from '../../../shared/lib/duration-schema.ts';
import { DAY, SECOND } from '../../../shared/lib/time.ts';
import {
  narrowing,
  picking,
  podInPath,
  podName,
  time,
  token,
  uid,
  waitTime,
  wholeNumber,
} from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { poolOf, route } from '../http/route.ts';
import { grant, release, renew } from '../leases/leases.ts';
import { grantNamed } from '../leases/named-lease.ts';
import { pick } from '../picks/pick.ts';
import { beginning, waitForGroup, waitForPod } from './pod-wait.ts';

const request = {
  timeout: waitTime.default(LONGEST_WAIT_MS),
  createdAfter: time.optional(),
  resume: token(beginning).optional(),
};
const ttl = duration.refine((ms) => ms >= SECOND && ms <= DAY, 'expected from 1s to 24h').prefault('60s');

export const waitRoutes = [
  route(
    {
      method: 'GET',
      path: '/v1/pods/{namespace}/{name}/wait',
      summary: 'Waits until a pod is ready or stopped, or cannot get there.',
      needs: 'client',
      input: z.strictObject({
        ...request,
        for: z.enum(['ready', 'stopped']).default('ready'),
        uid: uid.optional(),
        notUid: uid.optional(),
      }),
      answer: 'PodWait',
    },
    ({ api, input, params, signal }) => waitForPod(api, podInPath(params), input, signal),
  ),

  route(
    {
      method: 'GET',
      path: '/v1/pools/{pool}/wait',
      summary: 'Waits until enough matching pods are ready, or one is doomed.',
      needs: 'client',
      input: z.strictObject({ ...request, ...narrowing, count: wholeNumber(5000).default(1) }),
      answer: 'GroupWait',
    },
    ({ api, input, params, signal }) => waitForGroup(api, poolOf(api, params.pool), input, signal),
  ),

  route(
    {
      method: 'POST',
      path: '/v1/pools/{pool}/leases',
      summary: 'Leases a pod: one that is picked, or the one that is named.',
      needs: 'client',
      status: 201,
      input: z.strictObject({ ...picking, pod: podName.optional(), uid: uid.optional(), ttl }),
      answer: 'Lease',
    },
    async ({ api, input, params, signal }) => {
      const pool = poolOf(api, params.pool);
      const { pod } = input;
      if (input.uid && !pod) throw new ApiError('invalid-request', 'uid goes with pod.');
      const lease = await (pod
        ? grantNamed(api, pool, { ...input, pod }, signal)
        : pick(api, pool, input, signal, (candidate) => grant(api, pool, candidate, input.ttl)));
      if (!signal?.aborted) return lease;
      await release(api, lease.id);
      throw new ApiError('busy', 'The request was given up before it could be answered.');
    },
  ),

  route(
    {
      method: 'PUT',
      path: '/v1/leases/{id}',
      summary: 'Renews a lease. With wait, answers as soon as its status differs.',
      needs: 'client',
      input: z.strictObject({ wait: waitTime.default(0), status: z.enum(LEASE_STATUSES).default('held') }),
      answer: 'Lease',
    },
    ({ api, input, params, signal }) => renew(api, params.id ?? '', input, signal),
  ),

  route(
    {
      method: 'DELETE',
      path: '/v1/leases/{id}',
      summary: 'Releases a lease.',
      needs: 'client',
      status: 204,
      input: z.strictObject({}),
      answer: 'Nothing',
    },
    ({ api, params }) => release(api, params.id ?? '').then(() => null),
  ),
];
