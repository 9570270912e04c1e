import type { BudgetRecord } from '../../shared/domain/records.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../shared/store/store.ts';

/** One more than sixty, since the seconds at either end are partial. */
const WINDOW_SECONDS = 61;

/**
 * Spends one reap, so that no minute holds more than `most`. A pod that is refused is given its own place in
 * line, so a backlog comes back at the budget's rate and not all at once.
 */
export function spend(
  budget: BudgetRecord,
  most: number,
  now: number,
): { budget: BudgetRecord; retryAt?: number } {
  const second = Math.floor(now / SECOND);
  const spent = budget.spent.filter(([at]) => at > second - WINDOW_SECONDS);
  const [oldest] = spent;
  if (oldest && spent.reduce((sum, [, count]) => sum + count, 0) >= most) {
    const retryAt = Math.max(budget.lineEndsAt, (oldest[0] + WINDOW_SECONDS) * SECOND);
    return {
      budget: { spent, lineEndsAt: retryAt + (WINDOW_SECONDS * SECOND) / most },
      retryAt: Math.ceil(retryAt),
    };
  }
  const last = spent.at(-1);
  return {
    budget: {
      ...budget,
      spent: last && last[0] >= second ? spent.with(-1, [last[0], last[1] + 1]) : [...spent, [second, 1]],
    },
  };
}

/** Undefined if the reap may go ahead; otherwise when to try again. */
export async function takeFromBudget({ store, config, clock }: Deps): Promise<number | undefined> {
  let retryAt: number | undefined;
  await store.budget.update(SINGLETON_ID, (budget = { spent: [], lineEndsAt: 0 }) => {
    const result = spend(budget, config.reaper.maxPerMinute, clock.now());
    retryAt = result.retryAt;
    return result.budget;
  });
  return retryAt;
}
