import * as z from 'zod';
import type { JobVerdict } from '../../../shared/contract.ts';
import { cursor, isFound, isInReach, podInPath, search, uid, wholeNumber } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../pools/caches.ts';
import { route } from '../routing/route.ts';
import { waitInput } from '../waits/routes.ts';
import { waitForJob } from './job-wait.ts';
import { jobsNamed, readJob, readJobLive } from './lookup.ts';

/** The UID of the Job that made a pod. A later Job may have taken its name. */
async function jobOfPod({ store }: Api, uid: string): Promise<string | undefined> {
  return (await store.pods.get(uid))?.facts.newest?.pod.owner?.uid;
}

export const jobRoutes = [
  route({
    endpoint: 'GET /v1/jobs',
    summary: 'The Jobs that exist, whether or not they have pods. Their pods are left out.',
    needs: 'read',
    input: z.strictObject({
      search: search.describe('Any part of NAMESPACE/NAME.'),
      limit: wholeNumber(100).default(20),
      cursor,
    }),
    response: 'Jobs',
    handle: async ({ api, input }) => {
      const page = await pageOf([api.store.owners.existing()], {
        ...input,
        keep: (owner) =>
          Boolean(owner.digests.Job) &&
          isInReach(input.namespaces, owner.namespace) &&
          isFound(input.search, owner),
      });
      const jobs: Omit<JobVerdict, 'pods'>[] = [];
      for (const owner of page.values) {
        const found = await readJob(api, owner, owner.id);
        if (!found) continue;
        const { pods, truncated, ...job } = found.verdict;
        jobs.push(job);
      }
      return { jobs, cursor: page.cursor };
    },
  }),

  route({
    endpoint: 'GET /v1/jobs/{namespace}/{name}',
    summary: 'The verdict on the newest Job of a name, with its pods.',
    needs: 'read',
    input: z.strictObject({
      pod: uid.optional().describe("A pod's UID, to get the Job that made that pod."),
    }),
    response: 'Job',
    handle: async ({ api, input, params }) => {
      const ref = podInPath(params);
      // The Job that has the name now may be in no pool, which is nothing to the one that made the pod.
      const live = await readJobLive(api, ref).catch((error) =>
        input.pod && error instanceof ApiError ? undefined : Promise.reject(error),
      );
      const id = input.pod ? await jobOfPod(api, input.pod) : (live ?? (await jobsNamed(api, ref))[0]);
      const found = id && (await readJob(api, ref, id, live !== undefined && live !== id));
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
