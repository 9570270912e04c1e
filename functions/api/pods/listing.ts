import * as z from 'zod';
import type { CauseKind } from '../../../shared/contract.ts';
import type { JudgedPodRecord, PodPlacement, PodSummary } from '../../../shared/domain/records/pod.ts';
import { jobTextOf } from '../../../shared/domain/records/pod.ts';
import { jobKeyOf } from '../../../shared/domain/runners/all.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { safeUrl } from '../../../shared/lib/urls.ts';
import { withLeases } from '../../../shared/services/leases.ts';
import { podsOf } from '../../../shared/services/owners.ts';
import type { Reach } from '../http/inputs.ts';
import { causes, cursor, flag, isWithin, limit, name, narrowing, since, states } from '../http/inputs.ts';
import { fitting, pageOf } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';

export const podFilters = z.strictObject({
  ...narrowing,
  node: name.optional(),
  state: states.optional(),
  cause: causes.optional(),
  search: z
    .string()
    .trim()
    .toLowerCase()
    .max(320)
    .optional()
    .describe("Any part of NAMESPACE/NAME, or of its job's project and name."),
  job: z
    .string()
    .refine((text) => safeUrl(text) !== undefined, "expected the http or https address of a job's page")
    .optional()
    .describe('The pods, living or gone, of the job whose page this is.'),
  atRisk: flag.optional(),
  since: since.optional().describe('Leaves out the pods that went before this time or duration ago.'),
  limit,
  cursor,
});

export const hasCause = (wanted: CauseKind[] | undefined, cause: CauseKind | null): boolean =>
  !wanted || wanted.some((kind) => kind === cause);

/** Newest first. A fragment may name one job of a build's page. */
async function podsOfJob(api: Api, url: string): Promise<JudgedPodRecord[]> {
  const [key, { hash }] = [jobKeyOf(url), new URL(url)];
  const all = (await podsOf(api, key)).filter(({ jobKey }) => jobKey === key).reverse();
  const named = all.filter(({ verdict }) => hash && verdict.job?.url?.endsWith(hash));
  return named.length > 0 ? named : all;
}

/** One page of the pods that exist, pool by pool, and then of those that are gone. */
export async function listPods(api: Api, pools: Pool[], input: z.output<typeof podFilters> & Reach) {
  const { state, cause, search, atRisk, job } = input;
  const keep = (pod: PodPlacement & Pick<PodSummary, 'name' | 'state' | 'cause' | 'atRisk' | 'job'>) =>
    isWithin(input, pod) &&
    (state?.includes(pod.state) ?? (job !== undefined || pod.state !== 'gone')) &&
    hasCause(cause, pod.cause) &&
    (!search || `${pod.namespace}/${pod.name}`.includes(search) || pod.job?.includes(search) === true) &&
    (atRisk === undefined || pod.atRisk === atRisk);

  const { pods } = api.store;
  const names = pools.map((pool) => pool.name);
  const from = input.since?.(api.clock.now());
  const skipsLive = state?.every((each) => each === 'gone') || cause?.every((kind) => kind === 'not-created');
  const queries = [
    ...(skipsLive ? [] : names.map((pool) => pods.liveIn(pool))),
    ...(cause?.includes('not-created') ? names.map((pool) => pods.missingIn(pool)) : []),
    ...(state?.includes('gone') ? names.map((pool) => pods.goneSince(pool, from)) : []),
  ];
  const page = job ? undefined : await pageOf<PodSummary>(queries, { ...input, keep });
  const records = job ? await podsOfJob(api, job) : await pods.getMany(page?.ids ?? []);
  const verdicts = await withLeases(
    api,
    records.flatMap(({ verdict }) => verdict ?? []),
  );
  // The index may lag behind the records.
  const listed = verdicts.filter(
    (pod) =>
      names.some((pool) => pool === pod.pool) &&
      keep({ ...pod, cause: pod.cause?.kind ?? null, atRisk: pod.risk !== null, job: jobTextOf(pod) }),
  );
  // A page is never cut, since its cursor would pass over the rest.
  return page ? { pods: listed, cursor: page.cursor } : { pods: fitting(listed), cursor: null };
}
