import type { DrainedPod, Verdict, Work } from '../../contract.ts';
import { iso } from '../../lib/time.ts';
import type { Budget } from '../facts/budgets.ts';
import { isForBusy } from '../facts/budgets.ts';
import { matches } from '../labels/selector.ts';
import type { NodeRecord } from '../records/node.ts';
import { runnerOf } from '../runners/all.ts';
import type { Pool } from '../settings/types.ts';
import type { PodFacts } from '../snapshots/facts.ts';

/** A pod of no known tool has no work on record while it lives. If it would not restart, its end counts as a job's. */
export function workAtStake(
  { work, labels, stopped }: Verdict,
  facts: PodFacts,
  pool: Pool | undefined,
): Work {
  const isUndeclared = work === 'none' && !stopped && !pool?.work && !runnerOf(labels, pool?.preset);
  if (!isUndeclared || (facts.newest?.pod.restartPolicy ?? 'Always') === 'Always') return work;
  return facts.newest?.pod.phase === 'Running' ? 'running' : 'waiting';
}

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
