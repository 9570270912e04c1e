import * as z from 'zod';
import type { CauseKind } from '../../../shared/contract.ts';
import type { PodPlacement, PodSummary } from '../../../shared/domain/records/pod.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { withLeases } from '../../../shared/services/leases.ts';
import type { Reach } from '../http/inputs.ts';
import { causes, cursor, flag, isWithin, limit, name, narrowing, since, states } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';

export const podFilters = z.strictObject({
  ...narrowing,
  node: name.optional(),
  state: states.optional(),
  cause: causes.optional(),
  search: z.string().trim().toLowerCase().max(320).optional().describe('Any part of NAMESPACE/NAME.'),
  atRisk: flag.optional(),
  since: since.optional().describe('Leaves out the pods that went before this time or duration ago.'),
  limit,
  cursor,
});

export const hasCause = (wanted: CauseKind[] | undefined, cause: CauseKind | null): boolean =>
  !wanted || wanted.some((kind) => kind === cause);

/** One page of the pods that exist, pool by pool, and then of those that are gone. */
export async function listPods(api: Api, pools: Pool[], input: z.output<typeof podFilters> & Reach) {
  const { state, cause, search, atRisk } = input;
  const keep = (pod: PodPlacement & Pick<PodSummary, 'name' | 'state' | 'cause' | 'atRisk'>) =>
    isWithin(input, pod) &&
    (state?.includes(pod.state) ?? pod.state !== 'gone') &&
    hasCause(cause, pod.cause) &&
    (!search || `${pod.namespace}/${pod.name}`.includes(search)) &&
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
  const page = await pageOf<PodSummary>(queries, { ...input, keep });
  const verdicts = await withLeases(
    api,
    (await pods.getMany(page.ids)).flatMap(({ verdict }) => verdict ?? []),
  );
  // The index may lag behind the records.
  return {
    pods: verdicts.filter(
      (pod) =>
        names.some((pool) => pool === pod.pool) &&
        keep({ ...pod, cause: pod.cause?.kind ?? null, atRisk: pod.risk !== null }),
    ),
    cursor: page.cursor,
  };
}
