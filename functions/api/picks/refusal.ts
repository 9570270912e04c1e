import type { State } from '../../../shared/contract.ts';
import { STATES } from '../../../shared/contract.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { StatusRecord } from '../../../shared/domain/records/watcher.ts';
import { isoOrNull } from '../../../shared/lib/time.ts';
import { ApiError } from '../http/problem.ts';
import { countStates } from './pool-cache.ts';

/** What a closer look showed of a pod that was then passed over. */
export type SkipReason = State | 'full' | 'ruled-out';

/** Says why each pod of the pool could not be picked. */
export function explainRefusal(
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
    [count('ready'), 'on a node that is about to be removed'] as const,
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
