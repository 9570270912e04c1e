import type { State } from '../../../shared/contract.ts';
import { STATES } from '../../../shared/contract.ts';
import { suits } from '../../../shared/domain/leases/line.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { Wanted } from '../../../shared/domain/records/ticket.ts';
import type { StatusRecord } from '../../../shared/domain/records/watcher.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { isoOrNull } from '../../../shared/lib/time.ts';
import { isInReach } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { countStates, type PoolCache } from '../pools/pool-cache.ts';

/** What a closer look showed of a pod that was then passed over. */
export type SkipReason = State | 'full' | 'ruled-out';

/** The same refusal serves every request that looked at no pod, so its cost does not grow with the pool. */
export async function refusalOf(
  pool: Pool,
  cache: PoolCache,
  wanted: Wanted,
  skipped: Map<string, SkipReason>,
): Promise<ApiError> {
  const pods = await cache.pods.read();

  const isGeneral =
    skipped.size === 0 &&
    !wanted.namespaces &&
    !wanted.namespace &&
    !wanted.selector &&
    !wanted.exclude?.length;

  const reasonOf = (pod: PodSummary) =>
    suits(wanted, pod) ? (skipped.get(pod.uid) ?? (pod.selectable ? 'full' : pod.state)) : 'ruled-out';
  const explain = () =>
    whyNoPod(
      pool.name,
      [...pods.values()].flatMap(({ pod }) => (isInReach(wanted.namespaces, pod.namespace) ? pod : [])),
      reasonOf,
    );
  return isGeneral ? cache.refusal([cache.pods.version], explain) : explain();
}

/** Says why each pod of the pool could not be picked. */
export function whyNoPod(
  pool: string,
  pods: PodSummary[],
  reasonOf: (pod: PodSummary) => SkipReason,
): ApiError {
  const reasons = pods.map(reasonOf);
  const count = (wanted: SkipReason) => reasons.filter((reason) => reason === wanted).length;
  const counts = countStates(
    reasons.flatMap((reason) =>
      reason === 'ruled-out' ? [] : { state: reason === 'full' ? 'ready' : reason },
    ),
  );
  const parts = [
    ...STATES.filter((state) => state !== 'ready').map((state) => [counts[state], state] as const),
    [count('full'), 'fully leased'] as const,
    [count('ready'), 'on a node that is about to be removed or drained'] as const,
    [count('ruled-out'), 'ruled out by the request'] as const,
  ].flatMap(([number, what]) => (number > 0 ? `${number} ${what}` : []));
  return new ApiError(
    'no-pod-available',
    `No pod of pool ${pool} can take work: ${parts.join(', ') || 'it has no pods'}.`,
    { counts },
  );
}

export function staleError({ contactAt, behind: [trouble] = [] }: StatusRecord): ApiError {
  const place = trouble ? `namespace ${trouble.namespace}` : 'the cluster';
  const since =
    contactAt === undefined
      ? `has not caught up with ${place} yet`
      : `has been out of touch with ${place} since ${isoOrNull(contactAt)}`;
  return new ApiError('stale', `podvigil ${since}, and cannot vouch for any pod.`);
}

export const cannotLabel = ({ namespace, name }: PodName): ApiError =>
  new ApiError(
    'cannot-label',
    `Pod ${namespace}/${name} could not be labelled busy, so a drain would not wait for it. The service's log says why.`,
  );
