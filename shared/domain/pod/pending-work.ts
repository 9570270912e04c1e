import { earliest, SECOND } from '../../lib/time.ts';
import type { PodRecord } from '../records/pod.ts';

/** Something that is still to be done for a pod, and from when. Its type is that of the queue's task. */
export interface Work {
  type: 'notices' | 'reap' | 'recheck-pod';
  at: number;
  /** Tells one notification, log or Event from the next. */
  subject?: number | string;
}

/** Work is enqueued at once; the sweep steps in only if it is still pending after this. */
const RETRY_AFTER = 2 * SECOND;

export function pendingWork(record: PodRecord): Work[] {
  const { notices, log, logOf, ownerEvent, vouchedAt, reap, recheckAt } = record;
  const [notification] = notices;
  const { answer, intent } = reap;
  const reapAt = earliest(
    log === 'owed' ? vouchedAt : undefined,
    ownerEvent?.owedFrom,
    answer?.decision === 'due' && answer.dueAt ? Date.parse(answer.dueAt) : intent?.at,
  );
  const work: Work[] = [];
  if (notification)
    work.push({ type: 'notices', at: notification.notBefore, subject: notification.sequence });
  const subject = ownerEvent ? `${logOf} ${ownerEvent.cause}` : logOf;
  if (reapAt !== undefined) work.push({ type: 'reap', at: reapAt, subject });
  if (recheckAt !== undefined) work.push({ type: 'recheck-pod', at: recheckAt });
  return work;
}

export const dueAtOf = (work: Work[]): number | undefined =>
  earliest(...work.map(({ type, at }) => (type === 'recheck-pod' ? at : at + RETRY_AFTER)));

/** The work that a write has added. With `retry`, also what is overdue, since its message may have been lost. */
export function workToEnqueue(
  before: PodRecord | undefined,
  after: PodRecord,
  now: number,
  retry: boolean,
): Work[] {
  const enqueued = before ? pendingWork(before) : [];
  return pendingWork(after).filter(({ type, at, subject }) => {
    // The pod has just been judged, so an overdue recheck waits for the table to catch up. That is the sweep's job.
    if (at <= now && type === 'recheck-pod') return false;
    const isSame = (old: Work) =>
      old.type === type && old.subject === subject && Math.max(old.at, now) === Math.max(at, now);
    return (retry && at <= now) || !enqueued.some(isSame);
  });
}
