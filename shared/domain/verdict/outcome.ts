import type { Cause } from '../../contract.ts';
/** Questions that a verdict answers by itself. Deaths, alerts and holds all go by these. */

import type { LeaseStatus, State, Verdict } from '../../contract.ts';

export const isOver = (state: State): boolean =>
  state === 'gone' || state === 'failed' || state === 'succeeded';

/** It cannot get ready, or not until someone acts. */
export const isDoomed = (state: State): boolean =>
  state !== 'ready' && state !== 'unready' && state !== 'starting';

export const hasWorkEnded = ({ work }: Verdict): boolean =>
  work !== 'none' && work !== 'waiting' && work !== 'running';

/** A job that failed on a healthy pod, which its tool then deleted, is none: its CI system has said all there is to say. */
export const isDeath = ({ work, cause }: Verdict): boolean =>
  work === 'interrupted' || work === 'not-started' || (work === 'failed' && cause?.kind !== 'deleted');

/** Whatever happened to the pod cost nobody any work, and shows nothing broken. */
export function isHarmless(verdict: Verdict): boolean {
  const { work, cause } = verdict;
  if (!cause || isDeath(verdict)) return false;
  if (work === 'succeeded' || work === 'ended' || work === 'cancelled') return cause.kind !== 'completed';
  // What is left was planned by someone, and met no work.
  return (
    /^(deleted|preempted|node-shutdown)$/.test(cause.kind) ||
    (cause.kind === 'evicted' && cause.by !== 'kubelet')
  );
}

/** A stored verdict does not follow each lease, so whoever knows of one says so here. */
export const whileLeased = (verdict: Verdict): Verdict =>
  verdict.work === 'none' && !verdict.stopped && !isOver(verdict.state) && verdict.state !== 'lost'
    ? { ...verdict, work: 'running' }
    : verdict;

export const underLease = (verdict: Verdict, status: LeaseStatus): Verdict =>
  status !== 'broken'
    ? whileLeased(verdict)
    : hasWorkEnded(verdict)
      ? verdict
      : { ...verdict, work: 'interrupted' };

export const hasChanged = (was: Verdict | undefined, verdict: Verdict): boolean =>
  was?.state !== verdict.state || was.cause?.kind !== verdict.cause?.kind;

/** A cause in its public shape, in which a field with nothing to say is null. */
export function toCause(known: Pick<Cause, 'kind'> & Partial<Cause>): Cause {
  const { kind, by = null, reason = null, message = null, container = null, exitCode = null } = known;
  return { kind, by, reason, message, container, exitCode, ...(known.peer && { peer: known.peer }) };
}
