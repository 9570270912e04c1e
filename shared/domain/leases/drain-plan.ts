import type { DrainedPod, Verdict } from '../../contract.ts';
import { iso } from '../../lib/time.ts';
import type { Budget } from '../facts/budgets.ts';
import { isForBusy } from '../facts/budgets.ts';
import { matches } from '../labels/selector.ts';
import type { NodeRecord } from '../records/node.ts';
import type { Pool } from '../settings/types.ts';

/** What a drain that began now would do to one pod. */
export function effectOfDrain(
  verdict: Verdict,
  budgets: Budget[],
  pool: Pool | undefined,
  node: NodeRecord | undefined,
  now: number,
): Pick<DrainedPod, 'effect' | 'until'> {
  const { work, state, labels, namespace } = verdict;
  if (work !== 'running' && work !== 'waiting') return { effect: 'idle', until: null };
  const holding = budgets.filter(
    (budget) => budget.namespace === namespace && budget.isSpent && matches(budget.selector, labels),
  );
  // The API server asks no budget about a pod that has not started, or is being deleted.
  if (holding.length === 0 || work === 'waiting' || state === 'terminating')
    return { effect: 'interrupted', until: null };
  // Only podvigil's own hold has an end that it knows.
  const holdsFor = holding.every(isForBusy) ? pool?.holdDrains : undefined;
  return { effect: 'held', until: holdsFor ? iso((node?.drainingSince ?? now) + holdsFor) : null };
}
