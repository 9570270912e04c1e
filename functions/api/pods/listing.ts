import * as z from 'zod';
import type { CauseKind, Verdict } from '../../../shared/contract.ts';
import { isInTrouble, troubleRank } from '../../../shared/domain/pod/trouble.ts';
import type { PodPlacement, PodSummary } from '../../../shared/domain/records/pod.ts';
import { jobTextOf } from '../../../shared/domain/records/pod.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { safeUrl } from '../../../shared/lib/urls.ts';
import { sortableTime } from '../../../shared/ports/table.ts';
import { withLeases } from '../../../shared/services/leases.ts';
import type { Reach } from '../http/inputs.ts';
import {
  causes,
  cursor,
  flag,
  isFound,
  isWithin,
  limit,
  name,
  narrowing,
  search,
  since,
  states,
} from '../http/inputs.ts';
import { pageOf, sorted } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';
import { podsOfJob } from './job-pods.ts';

/** Lists, counts and tiles all ask `presentPods`, so that they cannot disagree. */

const MAX_PLACEHOLDERS = 1000;
const END_OF_TIME = 1e13;

export const podFilters = z.strictObject({
  ...narrowing,
  node: name.optional(),
  state: states.optional(),
  cause: causes.optional(),
  search: search.describe("Any part of NAMESPACE/NAME, or of its job's project and name."),
  job: z
    .string()
    .refine((text) => safeUrl(text) !== undefined, "expected the http or https address of a job's page")
    .optional()
    .describe('The pods, living or gone, of the job whose page this is.'),
  atRisk: flag.optional(),
  trouble: flag.optional().describe('Whether it is stuck, lost or failed, or cannot be created.'),
  free: flag.optional().describe('Whether it is selectable, and has room for another lease.'),
  placeholders: flag.optional().describe('Whether to take in the pods that cannot be created.'),
  since: since.optional().describe('Leaves out the pods that went before this time or duration ago.'),
  order: z.enum(['name', 'trouble']).default('name'),
  limit,
  cursor,
});

type PodListing = z.output<typeof podFilters> & Reach;
type PodFilter = Partial<Omit<PodListing, 'order'>> & Reach;
type Filtered = PodPlacement & Pick<PodSummary, 'name' | 'state' | 'cause' | 'atRisk' | 'job'>;

export const hasCause = (wanted: CauseKind[] | undefined, cause: CauseKind | null): boolean =>
  !wanted || wanted.some((kind) => kind === cause);

const passes = (filter: PodFilter, pod: Filtered): boolean =>
  isWithin(filter, pod) &&
  (filter.state?.includes(pod.state) ?? (filter.job !== undefined || pod.state !== 'gone')) &&
  hasCause(filter.cause, pod.cause) &&
  isFound(filter.search, pod, pod.job) &&
  (filter.atRisk === undefined || pod.atRisk === filter.atRisk) &&
  (filter.trouble === undefined || isInTrouble(pod) === filter.trouble);

/** Tells which of a pool's pods could be given to a new client. */
export async function freeIn(api: Api, { name, maxLeasesPerPod: most }: Pool) {
  const leases = most ? await api.poolCaches.of(name).leaseCounts.read(true) : undefined;
  return ({ uid, selectable }: Pick<PodSummary, 'uid' | 'selectable'>) =>
    selectable && (leases?.get(uid) ?? 0) < (most ?? Infinity);
}

/** The pods of a pool that pass, other than the gone. */
export async function presentPods(api: Api, pool: Pool, filter: PodFilter): Promise<PodSummary[]> {
  const wantsMissing = filter.placeholders ?? filter.cause?.includes('not-created');
  const [live, missing, isFree] = await Promise.all([
    api.poolCaches.pods(pool.name, true),
    pageOf(wantsMissing ? [api.store.pods.missingIn(pool.name)] : [], {
      limit: MAX_PLACEHOLDERS,
      keep: (pod) => passes(filter, pod),
    }),
    filter.free === undefined ? undefined : freeIn(api, pool),
  ]);
  return [...live, ...missing.values].filter((pod) => passes(filter, pod) && isFree?.(pod) === filter.free);
}

export const byName = ({ namespace, name, uid }: PodSummary): string => `${namespace} ${name} ${uid}`;

/** Of pods in the same trouble, the newest comes first. */
export const byTrouble = (pod: PodSummary): string =>
  `${troubleRank(pod)} ${isInTrouble(pod) ? sortableTime(END_OF_TIME - pod.createdAt) : ''} ${byName(pod)}`;

async function pageOfPods(api: Api, pools: Pool[], input: PodListing) {
  const { state, order } = input;
  const present = state?.every((each) => each === 'gone') || input.cursor?.part ? [] : pools;
  const keyed = present.map(async (pool, place) =>
    (await presentPods(api, pool, input)).map((pod) => ({
      id: pod.uid,
      key: order === 'trouble' ? byTrouble(pod) : `${sortableTime(place)} ${byName(pod)}`,
      value: pod,
    })),
  );
  const gone = state?.includes('gone') && !input.free ? pools : [];
  const from = input.since?.(api.clock.now());
  return pageOf<PodSummary>(
    [
      sorted((await Promise.all(keyed)).flat()),
      ...gone.map(({ name }) => api.store.pods.goneSince(name, from)),
    ],
    { ...input, keep: (pod) => passes(input, pod) },
  );
}

/** One page of the pods that exist, and then of those that are gone; or of one job's pods. */
export async function listPods(api: Api, pools: Pool[], input: PodListing) {
  const freeByPool = new Map<string | null, Awaited<ReturnType<typeof freeIn>> | undefined>();
  for (const pool of pools)
    freeByPool.set(pool.name, input.free === undefined ? undefined : await freeIn(api, pool));
  const keep = (pod: Verdict) =>
    freeByPool.has(pod.pool) &&
    freeByPool.get(pod.pool)?.(pod) === input.free &&
    passes(input, { ...pod, cause: pod.cause?.kind ?? null, atRisk: pod.risk !== null, job: jobTextOf(pod) });
  if (input.job) {
    const { values, cursor } = await pageOf([podsOfJob(api.store, input.job)], { ...input, keep });
    return { pods: await withLeases(api, values), cursor };
  }
  const { ids, cursor } = await pageOfPods(api, pools, input);
  const verdicts = (await api.store.pods.getMany(ids)).flatMap(({ verdict }) => verdict ?? []);
  // The index may lag behind the records.
  return { pods: await withLeases(api, verdicts.filter(keep)), cursor };
}
