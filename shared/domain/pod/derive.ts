import type { TimelineEntry, Verdict } from '../../contract.ts';
import { DAY, earliest, HOUR, iso, MINUTE, SECOND } from '../../lib/time.ts';
import { isGone, noFacts } from '../facts/merge-pod.ts';
import type { NodeFacts, PodFacts, PodRef } from '../facts/types.ts';
import { decideReap, reapAnswer } from '../reaping/decide.ts';
import type { PodRecord, StatusRecord } from '../records.ts';
import type { Config } from '../settings/types.ts';
import { isDoomed } from '../verdict/judge.ts';
import { judgeInPool, trustedTime } from './judge-in-pool.ts';
import { notifyChange } from './notifications.ts';

export interface PodContext {
  config: Config;
  node: NodeFacts | undefined;
  status: StatusRecord;
  now: number;
  /** The pod was found by the first list ever made. */
  initial?: boolean;
}

const TIMELINE_HEAD = 6;
const TIMELINE_TAIL = 26;
const OLD_NEWS_AFTER = 5 * MINUTE;
/** Effects are asked for at once; the sweep steps in only if they are still owed after this. */
const RETRY_AFTER = 2 * SECOND;

export const newRecord = (ref: PodRef): PodRecord => ({
  facts: noFacts(ref),
  vouchedAt: 0,
  timeline: [],
  reap: {},
  notices: [],
  sequence: 0,
});

/** A flapping pod keeps how it began and how it goes now, and loses the middle. */
export function extendTimeline(timeline: TimelineEntry[], entry: TimelineEntry): TimelineEntry[] {
  const previous = timeline.at(-1);
  const at = previous && Date.parse(previous.at) > Date.parse(entry.at) ? previous.at : entry.at;
  const all = [...timeline, { ...entry, at }];
  return all.length > TIMELINE_HEAD + TIMELINE_TAIL
    ? [...all.slice(0, TIMELINE_HEAD), ...all.slice(-TIMELINE_TAIL)]
    : all;
}

export const hasChanged = (was: Verdict | undefined, verdict: Verdict): boolean =>
  was?.state !== verdict.state || was.cause?.kind !== verdict.cause?.kind;

/** A death with no time on record is dated by the first sight of it, so then the pod's age has to do. */
function isOldNews({ memory, newest }: PodFacts, { state, since }: Verdict, now: number): boolean {
  const isUndated = Date.parse(since) === memory.endSeenAt;
  const at = isUndated ? (newest?.pod.startedAt ?? newest?.pod.createdAt ?? now) : Date.parse(since);
  return isDoomed(state) && at < now - OLD_NEWS_AFTER;
}

/** Derives all that follows from a record's facts: its verdict, its timeline, and what is owed and when. Pure. */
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
    if (state === 'failed' && pool && pool.logTail > 0) next.log ??= 'owed';
    next = notifyChange(next, was, verdict, answer, config, now);
  }

  const reapAt =
    answer.dueAt === null || answer.decision === 'would-reap' ? undefined : Date.parse(answer.dueAt);
  const owedAt = earliest(
    next.notices[0]?.notBefore,
    next.reap.intent?.at,
    next.log === 'owed' ? next.vouchedAt : undefined,
  );
  const dueAt = earliest(
    judgement.nextChangeAt,
    reapAt,
    owedAt === undefined ? undefined : owedAt + RETRY_AFTER,
  );
  const keptFrom = gone ? facts.tombstone?.at : pool ? undefined : facts.newest?.at;
  // What is still owed must outlive even a very short `historyFor`.
  const expiresAt =
    keptFrom === undefined
      ? undefined
      : keptFrom + (owedAt === undefined && gone ? config.historyFor : config.historyFor + DAY);
  return { ...next, dueAt, expiresAt };
}
