import { MINUTE, SECOND } from '../../lib/time.ts';

export interface BudgetRecord {
  /** Reaps in each of the last sixty seconds. */
  spent: [second: number, count: number][];
  /** The next free place in the line of pods that were refused. */
  lineEndsAt: number;

  /** The latest answers. Replicas ask for one pod at the same moment, and it must cost one reap, or one place. */
  answers?: [pod: string, second: number, retryAt?: number][];
}

/** No place in line is further off than this, so that a new rate soon reaches a whole backlog. */
const ASK_AGAIN_WITHIN = 5 * MINUTE;

/** One more than sixty, since the seconds at either end are partial. */
const WINDOW_SECONDS = 61;
const ANSWERS = { kept: 128, forSeconds: 10 };

/**
 * Spends one reap, so that no minute holds more than `maxPerMinute`. A pod that is refused is given its own place in
 * line, so a backlog comes back at the budget's rate and not all at once.
 */
export function spend(
  budget: BudgetRecord,
  maxPerMinute: number,
  now: number,
): { budget: BudgetRecord; retryAt?: number } {
  const second = Math.floor(now / SECOND);
  // What lies more than a window ahead was written by a clock that has since been put back.
  const spent = budget.spent.filter(([at]) => Math.abs(at - second) < WINDOW_SECONDS);
  const [oldest] = spent;
  if (oldest && spent.reduce((sum, [, count]) => sum + count, 0) >= maxPerMinute) {
    const retryAt = Math.min(
      now + ASK_AGAIN_WITHIN,
      Math.max(budget.lineEndsAt, (oldest[0] + WINDOW_SECONDS) * SECOND),
    );
    return {
      budget: { ...budget, spent, lineEndsAt: retryAt + (WINDOW_SECONDS * SECOND) / maxPerMinute },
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

/** As `spend`, but a pod that has just asked gets the same answer again. */
export function spendOn(
  uid: string,
  budget: BudgetRecord,
  maxPerMinute: number,
  now: number,
): ReturnType<typeof spend> {
  // The end of a UID is random, and keeps the record small.
  const [pod, second] = [uid.slice(-12), Math.floor(now / SECOND)];
  const answers = (budget.answers ?? []).filter(
    ([, at, retryAt = Infinity]) => Math.abs(at - second) < ANSWERS.forSeconds && retryAt > now,
  );
  const given = answers.find(([each]) => each === pod);
  if (given) return { budget, retryAt: given[2] };
  const { budget: next, retryAt } = spend(budget, maxPerMinute, now);
  answers.push(retryAt === undefined ? [pod, second] : [pod, second, retryAt]);
  return { budget: { ...next, answers: answers.slice(-ANSWERS.kept) }, retryAt };
}
