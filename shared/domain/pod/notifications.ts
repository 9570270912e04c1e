import type { ReapAnswer, Verdict } from '../../contract.ts';
import { SECOND } from '../../lib/time.ts';
import { isInScope, isTrouble, matchesSink } from '../alerts/filter.ts';
import type { PendingNotification, PodRecord } from '../records.ts';
import type { Config } from '../settings/types.ts';

/** Decides what the alert sinks are owed when a pod changes. */

const MAX_NOTICES = 40;
const WAIT_FOR_EVIDENCE = 1.5 * SECOND;

const isDying = ({ state }: Verdict) =>
  state === 'terminating' || state === 'failed' || state === 'succeeded' || state === 'gone';

/** A kill or a disappearance is often explained by an Event that is a moment behind. */
const isAmbiguous = ({ cause }: Verdict) =>
  cause?.kind === 'unknown' ||
  (cause?.kind === 'exit-error' && (cause.exitCode === 137 || cause.exitCode === 143));

function actionOf({ decision, reason, dueAt }: ReapAnswer, { state }: Verdict): string | null {
  if (decision === 'reaped') return 'podvigil deleted it.';
  if (decision === 'due') return 'podvigil is about to delete it.';
  if (decision === 'would-reap') return 'podvigil would delete it, but reaping is a dry run.';
  if (dueAt) return `podvigil keeps it until ${dueAt}.`;
  return state === 'gone' ? null : `podvigil left it alone. ${reason}`;
}

function append(record: PodRecord, notice: Omit<PendingNotification, 'sequence'>): PodRecord {
  const sequence = record.sequence + 1;
  return { ...record, sequence, notices: [...record.notices, { ...notice, sequence }].slice(-MAX_NOTICES) };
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
  const next = recovered ? { ...record, counted: undefined, quiet: undefined } : record;
  if (next.quiet) return next;

  const kind = verdict.cause?.kind;
  const ongoing = verdict.state === 'stuck' || verdict.state === 'lost';
  const fresh = isTrouble(verdict) && (next.counted !== kind || ongoing);
  const replaces = was && isDying(was) && was.cause?.kind !== kind ? was : undefined;
  const wanted = config.alerts.some(
    (sink) => matchesSink(sink, verdict) || (replaces && matchesSink(sink, replaces)),
  );
  if (!wanted) return next;

  const counted = fresh ? kind : next.counted;
  const notice = {
    at: now,
    notBefore: isAmbiguous(verdict) ? now + WAIT_FOR_EVIDENCE : now,
    verdict,
    action: actionOf(reap, verdict),
    fresh,
    replaces,
  };
  const unsent = next.notices.at(-1);
  if (was?.state !== verdict.state) return append({ ...next, counted }, { ...notice, type: 'state' });
  // A reading that is still waiting for evidence is replaced, so that nobody hears the wrong one.
  if (unsent?.verdict.state === verdict.state && unsent.notBefore > now) {
    return append(
      { ...next, counted, notices: next.notices.slice(0, -1) },
      { ...notice, type: unsent.type, replaces: unsent.replaces },
    );
  }
  return append({ ...next, counted }, { ...notice, type: 'correction', replaces: was });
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
