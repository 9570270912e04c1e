import type { Verdict } from '../contract.ts';
import type { Alert } from '../domain/alerts/alert.ts';

const ADDED = { team: null, job: null, image: null, startedAt: null, requests: null };

/** Gives verdicts that the first release stored the fields that were added since. */
export function completeVerdicts(...verdicts: (Verdict | undefined)[]): void {
  for (const verdict of verdicts) if (verdict && verdict.team === undefined) Object.assign(verdict, ADDED);
}

export function completeAlert(alert: Alert | undefined): void {
  completeVerdicts(...(alert?.pods ?? []));
  if (alert?.incident && alert.team === undefined) Object.assign(alert, { job: null, team: null });
}
