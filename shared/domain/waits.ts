import type { CauseKind, Outcome, State, Verdict } from '../contract.ts';
import { latest, MINUTE, SECOND } from '../lib/time.ts';
import type { JudgedPodRecord } from './records/pod.ts';
import { isDoomed, isOver } from './verdict/outcome.ts';

/** Whether a pod has got to what is waited for, or never will. */

export type Goal = 'ready' | 'stopped' | 'succeeded';

/** A pod that succeeded keeps that cause when it is gone. */
export function outcomeOf(
  goal: Exclude<Goal, 'stopped'>,
  state: State,
  cause: CauseKind | null | undefined,
): Outcome {
  const isMet = goal === 'ready' ? state === 'ready' : isOver(state) && cause === 'completed';
  return isMet ? 'met' : isDoomed(state) ? 'doomed' : 'timeout';
}

export function outcomeOfPod(goal: Goal, { state, cause, stopped }: Verdict): Outcome {
  if (goal !== 'stopped') return outcomeOf(goal, state, cause?.kind);
  if (stopped) return 'met';
  // A pod that has failed and not stopped has a container that runs on, or that will never be heard of again.
  return isDoomed(state) && state !== 'terminating' ? 'doomed' : 'timeout';
}

/** A Job's controller deletes the pods a moment before it writes down why. */
const REASON_FOLLOWS_WITHIN = SECOND / 2;

/** How much longer a plain delete should be held back, in case it is not one. */
export function awaitsOwnersReason({ owner, cause, since }: Verdict, now: number): number {
  if (owner?.kind !== 'Job' || cause?.kind !== 'deleted') return 0;
  // The time of a delete has whole seconds.
  return Math.max(0, Date.parse(since) + SECOND + REASON_FOLLOWS_WITHIN - now);
}

export const ENDED_LATELY_WITHIN = 5 * MINUTE;

/** Names are used again, so what has gone answers a wait for its end only if it ended lately, be that well or badly. */
export const endedLately = (endedAt: number, waitBeganAt: number): boolean =>
  endedAt > waitBeganAt - ENDED_LATELY_WITHIN;

/** When a pod's work ended, which may be long before the pod went. */
export function endedAtOf({ facts, timeline, verdict }: JudgedPodRecord): number {
  const exits = facts.newest?.pod.containers.map(({ exit }) => exit?.finishedAt) ?? [];
  const firstOver = Date.parse(timeline.find(({ state }) => isOver(state))?.at ?? verdict.since);
  return Math.min(firstOver, (verdict.stopped && latest(...exits)) || Infinity);
}
