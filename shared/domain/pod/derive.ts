import type { Verdict } from '../../contract.ts';
import { DAY, earliest, HOUR, iso, MINUTE, SECOND } from '../../lib/time.ts';
import { rootKindOf } from '../alerts/filter.ts';
import { isGone, noFacts } from '../facts/merge-pod.ts';
import type { NodeFacts, PodFacts, PodRef } from '../facts/types.ts';
import { trustedTime } from '../freshness.ts';
import { decideReap, reapAnswer } from '../reaping/decide.ts';
import type { PodRecord } from '../records/pod.ts';
import type { StatusRecord } from '../records/watcher.ts';
import type { Config } from '../settings/types.ts';
import { isDoomed } from '../verdict/judge.ts';
import { judgeInPool } from './judge-in-pool.ts';
import { notifyChange, notifyResolve } from './notifications.ts';
import { oweOwnerEvent } from './owner-event.ts';
import { dueAtOf, pendingWork } from './pending-work.ts';
import { oweLog } from './saved-log.ts';
import { extendTimeline } from './timeline.ts';

export interface PodContext {
  config: Config;
  node: NodeFacts | undefined;
  status: StatusRecord;
  now: number;
  /** The pod was found by the first list ever made. */
  initial?: boolean;
}

const OLD_NEWS_AFTER = 5 * MINUTE;

export const newRecord = (ref: PodRef): PodRecord => ({
  facts: noFacts(ref),
  vouchedAt: 0,
  timeline: [],
  reap: {},
  notices: [],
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
export function derivePodState(
  record: PodRecord,
  { config, node, status, now, initial }: PodContext,
): PodRecord {
  const { facts, verdict: was } = record;
  const gone = isGone(facts);
  if (!facts.newest && !gone) return { ...record, expiresAt: record.expiresAt ?? now + HOUR };

  const judgedAt = trustedTime(record, status, now);
  const judgement = judgeInPool(config, facts, node, judgedAt);
  const { verdict, pool } = judgement;
  const pod = facts.newest?.pod;
  const answer = reapAnswer(decideReap(pod, judgement, pool, now), record.reap, pod, gone);
  let next: PodRecord = { ...record, verdict, reap: { ...record.reap, answer } };

  if (hasChanged(was, verdict)) {
    const { state, cause, summary, since } = verdict;
    next.vouchedAt = Math.max(record.vouchedAt, judgedAt);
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
  next = oweOwnerEvent(oweLog(next, judgement), judgement, now);

  const keptUntil = answer.decision === 'keep' && answer.dueAt ? Date.parse(answer.dueAt) : undefined;
  next.recheckAt = earliest(judgement.nextChangeAt, keptUntil);
  next.dueAt = dueAtOf(pendingWork(next));
  const keptFrom = gone ? facts.tombstone?.at : pool ? undefined : facts.newest?.at;
  // Pending work must outlive even a very short `historyFor`.
  const margin = gone && next.dueAt === undefined ? 0 : DAY;
  next.expiresAt = keptFrom === undefined ? undefined : keptFrom + config.historyFor + margin;
  return next;
}

/** It is about to be called stuck or lost, on facts that were not confirmed just now. */
export function isDoomedByTime(
  was: Verdict | undefined,
  verdict: Verdict | undefined,
  vouchedAt: number,
  now: number,
): boolean {
  const isTimedOut = verdict?.state === 'stuck' || verdict?.state === 'lost';
  return isTimedOut && !verdict.placeholder && was?.state !== verdict.state && now - vouchedAt > 2 * SECOND;
}

/** The node for whose sake it is about to be called lost. However fresh the pod's own facts are, they do not vouch for that. */
export const nodeNewlyLost = (was: Verdict | undefined, verdict: Verdict | undefined): string | undefined =>
  verdict?.state === 'lost' && was?.state !== 'lost' ? (verdict.node ?? undefined) : undefined;
