import * as z from 'zod';
import { podInPath } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { route } from '../routing/route.ts';
import { waitInput } from '../waits/routes.ts';
import { waitForJob } from './job-wait.ts';
import { jobsNamed, readJob, readJobLive } from './lookup.ts';

export const jobRoutes = [
  route({
    endpoint: 'GET /v1/jobs/{namespace}/{name}',
    summary: 'The verdict on the newest Job of a name, with its pods.',
    needs: 'read',
    input: z.strictObject({}),
    response: 'Job',
    handle: async ({ api, params }) => {
      const ref = podInPath(params);
      const live = await readJobLive(api, ref);
      const uid = live ?? (await jobsNamed(api, ref))[0];
      const found = uid && (await readJob(api, ref, uid, live === null));
      if (found) return found.verdict;
      throw new ApiError('job-not-found', `No pool has, or lately had, a Job ${ref.namespace}/${ref.name}.`);
    },
  }),

  route({
    endpoint: 'GET /v1/jobs/{namespace}/{name}/wait',
    summary: "Waits until a Job's pods are ready or it has succeeded, or it cannot get there.",
    needs: 'read',
    input: z.strictObject({ ...waitInput, for: z.enum(['ready', 'succeeded']).default('ready') }),
    response: 'JobWait',
    handle: ({ api, input, params, waiting }) => waitForJob(api, podInPath(params), input, waiting),
  }),
];
