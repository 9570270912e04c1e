import type { ReapAnswer, Verdict } from '../../contract.ts';
import { SECOND } from '../../lib/time.ts';
import { isInScope, isOngoing, isTrouble, matchesSink, rootKindOf } from '../alerts/filter.ts';
import { fold } from '../alerts/fold.ts';
import { resolvesAny } from '../alerts/pod-thread.ts';
import type { PendingNotification, PodRecord } from '../records/pod.ts';
import type { Config, SinkConfig } from '../settings/types.ts';

/** Decides what the alert sinks are to be told when a pod changes. */

const isDying = ({ state }: Verdict) =>
  state === 'terminating' || state === 'failed' || state === 'succeeded' || state === 'gone';

/** A kill or a disappearance is often explained by an Event that is a moment behind, and a peer by its owner's second look. */
function waitForEvidence({ cause }: Verdict): number {
  if (cause?.kind === 'peer-failed' && !cause.peer) return 5 * SECOND;
  const isKill = cause?.kind === 'exit-error' && (cause.exitCode === 137 || cause.exitCode === 143);
  return isKill || cause?.kind === 'unknown' ? 1.5 * SECOND : 0;
}

/** When a new verdict may be passed on. */
export const settledAt = (verdict: Verdict, now: number): number => now + waitForEvidence(verdict);

function actionOf({ decision, reason, dueAt }: ReapAnswer, { state }: Verdict): string | null {
  if (decision === 'reaped') return 'podvigil deleted it.';
  if (decision === 'due') return 'podvigil is about to delete it.';
  if (decision === 'would-reap') return 'podvigil would delete it, but reaping is a dry run.';
  if (dueAt) return 'podvigil keeps it until its reap delay ends.';
  return state === 'gone' ? null : `podvigil left it alone. ${reason}`;
}

function append(record: PodRecord, notification: Omit<PendingNotification, 'sequence'>): PodRecord {
  const sequence = record.sequence + 1;
  return {
    ...record,
    sequence,
    notifications: fold([...record.notifications, { ...notification, sequence }]),
  };
}

/** How a change is passed on. A reading that still waits for evidence is replaced, so nobody hears the wrong one. */
function kindOfChange(
  { notifications }: PodRecord,
  was: Verdict | undefined,
  verdict: Verdict,
  now: number,
): 'new-state' | 'replace-unsent' | 'correction' {
  if (was?.state !== verdict.state) return 'new-state';
  const unsent = notifications.at(-1);
  return unsent?.verdict.state === verdict.state && unsent.notBefore > now ? 'replace-unsent' : 'correction';
}

/** `record` already holds the new verdict; `was` is the one before, with another state or cause. */
export function notifyChange(
  record: PodRecord,
  was: Verdict | undefined,
  verdict: Verdict,
  reap: ReapAnswer,
  config: Config,
  now: number,
): PodRecord {
  const recovered = verdict.state === 'ready' || verdict.state === 'starting';
  const current = recovered ? { ...record, countedAs: undefined, quiet: undefined } : record;
  const kind = rootKindOf(verdict);
  const replaces = was && isDying(was) && rootKindOf(was) !== kind ? was : undefined;
  const isWanted = (sink: SinkConfig) =>
    matchesSink(sink, verdict) || (replaces && matchesSink(sink, replaces));
  if (current.quiet || !config.alerts.some(isWanted)) return notifyResolve(current, verdict, config, now);

  const fresh = isTrouble(verdict) && (current.countedAs !== kind || isOngoing(verdict));
  const next = fresh ? { ...current, countedAs: kind } : current;
  const notBefore = settledAt(verdict, now);
  const notification = { at: now, notBefore, verdict, action: actionOf(reap, verdict), fresh };
  switch (kindOfChange(next, was, verdict, now)) {
    case 'new-state':
      return append(next, { ...notification, type: 'state', replaces });
    case 'correction':
      return append(next, { ...notification, type: 'correction', replaces: was });
    case 'replace-unsent': {
      const { type = 'state', replaces, folded } = next.notifications.at(-1) ?? {};
      return append(
        { ...next, notifications: next.notifications.slice(0, -1) },
        { ...notification, type, replaces, folded },
      );
    }
  }
}

/** For a change that the filters drop. A pod that raised no alert gets no notification, and so costs no write. */
export function notifyResolve(record: PodRecord, verdict: Verdict, config: Config, now: number): PodRecord {
  if (!resolvesAny(record, verdict, config.alerts)) return record;
  return append(record, {
    type: 'state',
    at: now,
    notBefore: now,
    verdict,
    action: null,
    fresh: false,
    onlyResolves: true,
  });
}

export function notifyReap(record: PodRecord, verdict: Verdict, config: Config, now: number): PodRecord {
  if (!config.alerts.some((sink) => isInScope(sink, verdict))) return record;
  return append(record, {
    type: 'reaped',
    at: now,
    notBefore: now,
    verdict,
    action: 'podvigil deleted it.',
    fresh: false,
  });
}
