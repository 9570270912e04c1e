import type { ReapAnswer } from '../../contract.ts';
import { formatDuration, iso } from '../../lib/time.ts';
import { isGone } from '../facts/merge-pod.ts';
import { KEEP_ANNOTATION } from '../facts/project-pod.ts';
import type { PodRecord } from '../records/pod.ts';
import { presetsOf, RUNNERS } from '../runners/all.ts';
import type { Delay, Retention } from '../runners/runner.ts';
import type { Pool } from '../settings/types.ts';
import { conditionOf, hasNoGraceLeft } from '../snapshots/snapshot.ts';
import type { PodSnapshot } from '../snapshots/types.ts';
import type { Judgement } from '../verdict/judge.ts';

export interface ReapDecision extends ReapAnswer {
  /** Delete without waiting for a kubelet. */
  force?: boolean;
}

const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';

const keep = (reason: string): ReapDecision => ({ decision: 'keep', reason, dueAt: null });

/**
 * Whether a pod may be deleted, and otherwise why not and when. Nothing is deleted unless this says `due`
 * of the pod as it was just read from the API server. Every doubt ends in `keep`.
 */
export function decideReap(
  pod: PodSnapshot | undefined,
  judgement: Judgement,
  pool: Pool | undefined,
  now: number,
): ReapDecision {
  const { state, stopped, cause, since } = judgement.verdict;
  if (!pod || state === 'gone') return keep('It is already gone.');
  if (!pool) return keep('It is in no pool.');
  if (judgement.verdict.placeholder) return keep('It only stands for a pod that cannot be created.');
  const rules = pool.reap;

  // Is it dead?
  if (state === 'ready' || state === 'unready' || state === 'starting')
    return keep(`It is ${state}, not dead.`);
  if (state === 'stuck' && pod.gates.length > 0)
    return keep('It is behind a scheduling gate, and may yet be admitted.');
  if (pod.cut) return keep('It is too large to be read whole, so podvigil cannot be sure of it.');
  if (pod.finalizers.length > 0 && hasNoGraceLeft(pod)) return keep(`It is deleted, but ${heldBy(pod)}.`);
  if (judgement.restsOnGuess)
    return keep(
      `Its phase is still ${pod.phase}, and ${judgement.mainContainer} is only guessed to be its main container.`,
    );
  const needsForce =
    pod.deletion !== undefined ||
    state === 'lost' ||
    state === 'terminating' ||
    (state !== 'stuck' && !stopped);
  if (needsForce && !judgement.abandoned) {
    if (state === 'lost') return keep('Its node is only out of reach, and it may still be running.');
    if (pod.deletion)
      return keep(`It is already being deleted${pod.finalizers.length > 0 ? `, and ${heldBy(pod)}` : ''}.`);
    return keep('Its main container was last reported running.');
  }
  if (needsForce && !rules.force) return keep('Its node is gone or out of service, and reap.force is off.');

  if (state === 'stuck' && conditionOf(pod, 'Ready')?.holds)
    return keep('It is Ready at this moment, and may have recovered.');
  const atWork = !needsForce && judgement.atWork;
  if (atWork) return keep(`Its container ${atWork} is running and ready.`);
  if (state === 'stuck' && (cause?.kind === 'node-lost' || cause?.kind === 'node-shutdown'))
    return keep('Its node is out of reach, and it may be running.');

  // Does anyone still want it?
  if (rules.mode === 'off') return keep('Reaping is off for its pool.');
  if (pod.keep) return keep(`It has the annotation ${KEEP_ANNOTATION}.`);
  if (pod.mirror) return keep("It is a mirror pod: the kubelet's own file defines it.");
  if (pod.finalizers.includes(JOB_TRACKING))
    return keep(`Its Job has not counted it yet: it still has the finalizer ${JOB_TRACKING}.`);
  const kinds = presetsOf(pod.labels, pool.preset);
  const holds: Retention[] = [];
  for (const { awaiting, holdInstead } of kinds.map((kind) => RUNNERS[kind])) {
    const [awaited, hold] = [awaiting?.(pod), holdInstead?.(pod)];
    if (awaited && !hold) return keep(`${awaited}.`);
    if (awaited && hold) holds.push(hold);
  }

  // Has it been dead for long enough?
  const setting = state === 'succeeded' ? 'succeededAfter' : state === 'stuck' ? 'stuckAfter' : 'failedAfter';
  // A pool of the pod's own kind may choose a shorter delay. `stuckAfter` alone does not lift a "never".
  const isLifted = ({ ms }: Retention) =>
    rules.failedAfterIsSet || state === 'succeeded' || (state === 'stuck' && ms !== 'never');
  const retentions = kinds.flatMap((kind) => {
    const retention = RUNNERS[kind].minRetention;
    return !retention || (kind === pool.preset && isLifted(retention)) ? [] : retention;
  });
  const longest = [...retentions, ...holds].reduce((a, b) => (lengthOf(b.ms) > lengthOf(a.ms) ? b : a), {
    ms: rules[setting],
    because: `reap.${setting} says so`,
  });
  if (longest.ms === 'never') return keep(`It is never reaped: ${longest.because}.`);
  const dueAt = Date.parse(since) + longest.ms;
  if (!(dueAt <= now))
    return {
      ...keep(`It is kept for ${formatDuration(longest.ms)} after it became ${state}: ${longest.because}.`),
      dueAt: iso(dueAt),
    };

  const reason = `It has been ${state} since ${since}${needsForce ? ', on a node that is gone or out of service' : ''}.`;
  return {
    decision: rules.mode === 'on' ? 'due' : 'would-reap',
    reason,
    dueAt: iso(dueAt),
    force: needsForce,
  };
}

const lengthOf = (delay: Delay) => (delay === 'never' ? Infinity : delay);

const heldBy = ({ finalizers }: PodSnapshot) =>
  `held by the finalizer ${finalizers.join(', ')}, which podvigil never removes`;

/** The decision, together with what has become of it. */
export function reapAnswer(
  { decision, reason, dueAt }: ReapAnswer,
  { reap: progress, facts }: PodRecord,
): ReapAnswer {
  const pod = facts.newest?.pod;
  // A pod that was reaped and then stuck on a dying node can fall due again, for force.
  if (progress.done && (decision !== 'due' || !pod?.deletion)) {
    const held = pod && !isGone(facts) && pod.finalizers.length > 0 ? ` It is still ${heldBy(pod)}.` : '';
    return {
      decision: 'reaped',
      reason: `podvigil deleted it at ${iso(progress.done.at)}. ${progress.done.reason}${held}`,
      dueAt: null,
    };
  }
  if (decision === 'due' && progress.delayed)
    return { decision, reason: `${reason} ${progress.delayed.reason}`, dueAt: iso(progress.delayed.until) };
  return { decision, reason, dueAt };
}

export const reapAnswerOf = (record: PodRecord): ReapAnswer | undefined =>
  record.reap.decision && reapAnswer(record.reap.decision, record);
