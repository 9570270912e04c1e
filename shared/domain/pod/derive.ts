import type { Verdict } from '../../contract.ts';
import { earliest, HOUR, iso, MINUTE } from '../../lib/time.ts';
import { rootKindOf } from '../alerts/filter.ts';
import { isGone, noFacts } from '../facts/merge-pod.ts';
import type { PodFacts, PodRef } from '../facts/types.ts';
import type { MarkingContext } from '../leases/marks.ts';
import { planMarks } from '../leases/marks.ts';
import { decideReap, reapAnswer } from '../reaping/decide.ts';
import type { PodRecord } from '../records/pod.ts';
import { isDoomed } from '../verdict/judge.ts';
import { judgeInPool } from './judge-in-pool.ts';
import { notifyChange, notifyResolve } from './notifications.ts';
import { withPendingOwnerEvent } from './owner-event.ts';
import { withDueTimes } from './pending-tasks.ts';
import { withPendingLog } from './saved-log.ts';
import { extendTimeline } from './timeline.ts';

export interface PodContext extends MarkingContext {
  /** The time up to which the facts are known to hold. No timeout runs beyond it. */
  judgedAt: number;
  /** The pod was found by the first list ever made. */
  initial?: boolean;
}

const OLD_NEWS_AFTER = 5 * MINUTE;

export const newRecord = (ref: PodRef): PodRecord => ({
  facts: noFacts(ref),
  confirmedAt: 0,
  timeline: [],
  reap: {},
  notifications: [],
  sequence: 0,
});

export const hasChanged = (was: Verdict | undefined, verdict: Verdict): boolean =>
  was?.state !== verdict.state || was.cause?.kind !== verdict.cause?.kind;

/** A death with no time on record is dated by the first sight of it, so then the pod's age has to do. */
function isOldNews({ memory, newest }: PodFacts, { state, since }: Verdict, now: number): boolean {
  const isUndated = Date.parse(since) === memory.endSeenAt;
  const at = isUndated ? (newest?.pod.startedAt ?? newest?.pod.createdAt ?? now) : Date.parse(since);
  return isDoomed(state) && at < now - OLD_NEWS_AFTER;
}

/** Derives all that follows from a record's facts: its verdict, its timeline, and its pending work. */
export function derivePodState(record: PodRecord, context: PodContext): PodRecord {
  const { config, node, judgedAt, now, initial } = context;
  const { facts, verdict: was } = record;
  if (!facts.newest && !isGone(facts)) return { ...record, expiresAt: record.expiresAt ?? now + HOUR };

  const judgement = judgeInPool(config, facts, node?.facts, judgedAt);
  const { verdict, pool } = judgement;
  const { force, ...decision } = decideReap(facts.newest?.pod, judgement, pool, now);
  const answer = reapAnswer(decision, record);
  let next: PodRecord = { ...record, verdict, reap: { ...record.reap, decision } };

  if (hasChanged(was, verdict)) {
    const { state, cause, summary, since } = verdict;
    next.confirmedAt = Math.max(record.confirmedAt, judgedAt);
    next.timeline = extendTimeline(record.timeline, {
      at: was?.state === state ? iso(now) : since,
      state,
      cause,
      summary,
    });
    if (initial && !was && isOldNews(facts, verdict, now)) next.quiet = true;
    next = notifyChange(next, was, verdict, answer, config, now);
  } else if (rootKindOf(was) !== rootKindOf(verdict))
    next = notifyChange(next, was, verdict, answer, config, now);
  // No sink heard of it while it was in no pool.
  else if (was?.pool === null && verdict.pool !== null)
    next = notifyChange(next, undefined, verdict, answer, config, now);
  else if (was?.pool !== verdict.pool) next = notifyResolve(next, verdict, config, now);
  next = withPendingOwnerEvent(withPendingLog(next, judgement), judgement, now);

  const keptUntil = answer.decision === 'keep' && answer.dueAt ? Date.parse(answer.dueAt) : undefined;
  const marks = planMarks(facts, context);
  next.marksDueAt = marks.patch && (record.marksDueAt ?? now);
  next.recheckAt = earliest(judgement.nextChangeAt, keptUntil, marks.until);
  return withDueTimes(next, config.historyFor);
}

/** It is about to be called stuck or lost, which may only be because news of it, or of its node, has not come yet. */
export function isNewlyTimedOut(was: Verdict | undefined, verdict: Verdict | undefined): verdict is Verdict {
  const isTimedOut = verdict?.state === 'stuck' || verdict?.state === 'lost';
  return isTimedOut && !verdict.placeholder && was?.state !== verdict.state;
}
