import type { Verdict } from '../../contract.ts';
import { earliest, HOUR, iso, MINUTE } from '../../lib/time.ts';
import { ciProgressOf } from '../ci/progress.ts';
import { isGone, noFacts } from '../facts/merge-pod.ts';
import type { MarkingContext } from '../leases/marks.ts';
import { planMarks } from '../leases/marks.ts';
import { lostLeases } from '../leases/status.ts';
import { decideReap, reapAnswer } from '../reaping/decide.ts';
import type { PodRecord } from '../records/pod.ts';
import { endOfWork } from '../report/ending.ts';
import { jobKeyOf } from '../runners/all.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { PodRef } from '../snapshots/types.ts';
import { judgeInPool } from '../verdict/judge-in-pool.ts';
import { hasChanged, isDoomed } from '../verdict/outcome.ts';
import { withNotifications } from './notifications.ts';
import { withPendingOwnerEvent } from './owner-event.ts';
import { withDueTimes } from './pending-tasks.ts';
import { lastReadAt, withPendingLog } from './saved-log.ts';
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

/** A death with no time on record is dated by the first sight of it, so then the pod's age has to do. */
function isOldNews({ memory, newest }: PodFacts, { state, since }: Verdict, now: number): boolean {
  const isUndated = Date.parse(since) === memory.endSeenAt;
  const at = isUndated ? (newest?.pod.startedAt ?? newest?.pod.createdAt ?? now) : Date.parse(since);
  return isDoomed(state) && at < now - OLD_NEWS_AFTER;
}

/** Whether a lease has broken follows from the pod's fate, and is then a fact for as long as that trouble lasts. */
function judgeWithLeases(record: PodRecord, { config, node, slots, judgedAt, now }: PodContext) {
  const judgeOn = (facts: PodFacts) => judgeInPool(config, facts, node?.facts, judgedAt);
  const first = judgeOn(record.facts);
  const lost = lostLeases(slots, { ...record, verdict: first.verdict }, first, now);
  const brokeLease =
    (first.verdict.state !== 'ready' && (lost !== undefined || record.facts.brokeLease)) || undefined;
  if (brokeLease === record.facts.brokeLease) return { facts: record.facts, judgement: first, lost };
  const facts = { ...record.facts, brokeLease };
  return { facts, judgement: judgeOn(facts), lost };
}

/** Derives all that follows from a record's facts: its verdict, its timeline, and its pending work. */
export function derivePodState(record: PodRecord, context: PodContext): PodRecord {
  const { config, judgedAt, now, initial } = context;
  const { verdict: was } = record;
  if (!record.facts.newest && !isGone(record.facts))
    return { ...record, expiresAt: record.expiresAt ?? now + HOUR };

  const { facts, judgement, lost } = judgeWithLeases(record, context);
  const { verdict, pool } = judgement;
  const ruled = decideReap(facts.newest?.pod, judgement, pool, now);
  const decision = { decision: ruled.decision, reason: ruled.reason, dueAt: ruled.dueAt };
  const answer = reapAnswer(decision, record);
  const ended = endOfWork(record.ended, judgement, lost, context.slots !== undefined, now);
  let next = withPendingLog(
    { ...record, facts, verdict, ended, reap: { ...record.reap, decision } },
    judgement,
    now,
  );

  if (hasChanged(was, verdict)) {
    const { state, cause, summary, since } = verdict;
    next.confirmedAt = Math.max(record.confirmedAt, judgedAt);
    // A pod that comes back was never told that it was away, so its own times are from before that.
    const cameBack =
      was && isDoomed(was.state) && !isDoomed(state) && Date.parse(since) <= Date.parse(was.since);
    next.timeline = extendTimeline(record.timeline, {
      at: was?.state === state || cameBack ? iso(now) : since,
      state,
      cause,
      summary,
    });
    if (initial && !was && isOldNews(facts, verdict, now)) next.quiet = true;
  }
  next = withPendingOwnerEvent(withNotifications(next, was, verdict, answer, config, now), judgement, now);

  if (was?.work === 'none' && verdict.work === 'running') next.gotJobAt ??= now;
  next.jobKey = verdict.job?.url && !verdict.placeholder ? jobKeyOf(verdict.job.url) : undefined;
  const keptUntil = answer.decision === 'keep' && answer.dueAt ? Date.parse(answer.dueAt) : undefined;
  const marks = planMarks(facts, verdict, context);
  next.marksDueAt = marks.patch && (record.marksDueAt ?? now);
  const logAt = lastReadAt(facts) ?? 0;
  next.ci = ciProgressOf(next, verdict, config, now);
  next.recheckAt = earliest(judgement.nextChangeAt, keptUntil, marks.until, logAt > now ? logAt : undefined);
  return withDueTimes(next, config.historyFor);
}

/** It is about to be called stuck or lost, which may only be because news of it, or of its node, has not come yet. */
export function isNewlyTimedOut(was: Verdict | undefined, verdict: Verdict | undefined): verdict is Verdict {
  const isTimedOut = verdict?.state === 'stuck' || verdict?.state === 'lost';
  return isTimedOut && !verdict.placeholder && was?.state !== verdict.state;
}
