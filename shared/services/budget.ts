import { spendOn } from '../domain/reaping/budget.ts';
import type { Deps } from './deps.ts';

/** Spends one of a minute's allowance on `subject`. If none is left, returns when its turn comes. */
export async function spendBudget(
  { store, clock }: Deps,
  budgetId: string,
  subject: string,
  maxPerMinute: number,
): Promise<number | undefined> {
  let until: number | undefined;
  await store.budget.update(budgetId, (budget = { spent: [], lineEndsAt: 0 }) => {
    const result = spendOn(subject, budget, maxPerMinute, clock.now());
    until = result.retryAt;
    return result.budget;
  });
  return until;
}
