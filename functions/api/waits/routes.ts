import * as z from 'zod';
import { LONGEST_WAIT_MS } from '../../../shared/contract.ts';
import { withLease, withLeases } from '../../../shared/services/leases.ts';
import { narrowing, podInPath, time, token, uid, waitTime, wholeNumber } from '../http/inputs.ts';
import { resumeToken } from '../pods/resolve.ts';
import { poolOf, route } from '../routing/route.ts';
import { waitForGroup } from './group-wait.ts';
import { waitUntilIdle } from './idle-wait.ts';
import { waitForPod } from './pod-wait.ts';

export const waitInput = {
  timeout: waitTime.default(LONGEST_WAIT_MS),
  createdAfter: time.optional(),
  resume: token(resumeToken).optional(),
};

export const waitRoutes = [
  route({
    endpoint: 'GET /v1/pods/{namespace}/{name}/wait',
    summary: 'Waits until a pod is ready, has stopped, has succeeded or has no lease, or cannot get there.',
    needs: 'read',
    input: z.strictObject({
      ...waitInput,
      for: z.enum(['ready', 'stopped', 'succeeded', 'idle']).default('ready'),
      uid: uid.optional(),
      notUid: uid.optional(),
    }),
    response: 'PodWait',
    async handle({ api, input, params, waiting }) {
      const answer = await (input.for === 'idle'
        ? waitUntilIdle(api, podInPath(params), input, waiting)
        : waitForPod(api, podInPath(params), { ...input, for: input.for }, waiting));
      return { ...answer, pod: answer.pod && (await withLease(api, answer.pod)) };
    },
  }),

  route({
    endpoint: 'GET /v1/pools/{pool}/wait',
    summary: 'Waits until enough matching pods are ready or have succeeded, or one is doomed.',
    needs: 'read',
    input: z.strictObject({
      ...waitInput,
      ...narrowing,
      for: z.enum(['ready', 'succeeded']).default('ready'),
      count: wholeNumber(5000).default(1),
    }),
    response: 'GroupWait',
    async handle({ api, input, params, waiting }) {
      const answer = await waitForGroup(api, poolOf(api, params.pool), input, waiting);
      return { ...answer, pods: await withLeases(api, answer.pods) };
    },
  }),
];
