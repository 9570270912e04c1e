/** What is still to be done for a pod, and from when. It follows from the record, so no write can forget any of it. */

import { DAY, earliest, SECOND } from '../../lib/time.ts';
import { isGone } from '../facts/merge-pod.ts';
import { reapAnswerOf } from '../reaping/decide.ts';
import type { PodRecord, PodTask } from '../records/pod.ts';

export interface PendingTask {
  type: PodTask | 'recheck-pod';
  at: number;
  /** Tells one notification, log or Event from the next. */
  subject?: number | string;
}

/** A task is enqueued at once; the sweep steps in only if it is still pending after this. */
const RETRY_AFTER = 2 * SECOND;

export function pendingTasks(record: PodRecord): PendingTask[] {
  const {
    notifications: [notification],
    log,
    ownerEvent,
    reap,
    putOff,
    ci,
  } = record;
  const tasks: PendingTask[] = [];
  const add = (type: PodTask, at: number | undefined, subject?: PendingTask['subject']) =>
    at !== undefined && tasks.push({ type, at: Math.max(at, putOff?.[type] ?? 0), subject });

  add('notifications', notification?.notBefore, notification?.sequence);
  const answer = reapAnswerOf(record);
  // The log goes with the pod, so the reaper waits for it.
  if (log === 'pending') add('log', record.confirmedAt, record.logOf);
  else add('reap', answer?.decision === 'due' && answer.dueAt ? Date.parse(answer.dueAt) : reap.intent?.at);
  // Most often the log says how the job ended, and then nobody need be asked.
  if (ci && ci.reading !== ci.passedOn && log !== 'pending') add('ask-ci', ci.since, ci.reading);
  add('explain-on-owner', ownerEvent?.dueAt, ownerEvent?.cause);
  add('marks', record.marksDueAt, record.facts.newest?.digest);
  if (record.recheckAt !== undefined) tasks.push({ type: 'recheck-pod', at: record.recheckAt });
  return tasks;
}

/** The last step of every write: when the sweep is to take the record up, and when it expires. */
export function withDueTimes(record: PodRecord, historyFor: number): PodRecord {
  const { facts, verdict } = record;
  const dueAt = earliest(
    ...pendingTasks(record).map(({ type, at }) => (type === 'recheck-pod' ? at : at + RETRY_AFTER)),
  );
  const gone = isGone(facts);
  const keptFrom = gone ? facts.tombstone?.at : verdict?.pool ? undefined : facts.newest?.at;
  // Pending tasks must outlive even a very short `historyFor`.
  const margin = gone && dueAt === undefined ? 0 : DAY;
  return { ...record, dueAt, expiresAt: keptFrom === undefined ? undefined : keptFrom + historyFor + margin };
}

/** The tasks that a write has added. With no record from before, they are all that are pending. */
export function addedTasks(before: PodRecord | undefined, after: PodRecord, now: number): PendingTask[] {
  const known = before ? pendingTasks(before) : [];
  return pendingTasks(after).filter(({ type, at, subject }) => {
    // The pod has just been judged, so an overdue recheck waits for the table to catch up. That is the sweep's job.
    if (at <= now && type === 'recheck-pod') return false;
    return !known.some(
      (old) => old.type === type && old.subject === subject && Math.max(old.at, now) === Math.max(at, now),
    );
  });
}
