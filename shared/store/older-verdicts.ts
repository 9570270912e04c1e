import type { Verdict } from '../contract.ts';

const ADDED = { team: null, job: null, image: null, startedAt: null, requests: null };

/** Gives verdicts that the first release stored the fields that were added since. */
export function completeVerdicts(...verdicts: (Verdict | undefined)[]): void {
  for (const verdict of verdicts) if (verdict && verdict.team === undefined) Object.assign(verdict, ADDED);
}
