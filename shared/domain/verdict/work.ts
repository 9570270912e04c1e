/** The second step of a verdict: what the pod's fate meant for the job on it. */

import type { CauseKind, Work } from '../../contract.ts';
import { earliest, MINUTE, SECOND } from '../../lib/time.ts';
import { wasCancelled } from '../owners/evidence.ts';
import type { Ending } from '../runners/runner.ts';
import type { Container } from '../snapshots/types.ts';
import { readPlainDelete } from './causes/deletion.ts';
import type { Finding } from './causes/finding.ts';
import { meaningOf } from './causes/meaning.ts';
import type { Evidence } from './evidence.ts';
import { wasFinishedBy } from './evidence.ts';
import { isOver } from './outcome.ts';
import type { PodStatus } from './status.ts';

const RETRYABLE: CauseKind[] = [
  'deleted',
  'preempted',
  'evicted',
  'node-lost',
  'node-shutdown',
  'node-fault',
  'rejected',
];
const RAN_ITS_COURSE: Work[] = ['succeeded', 'ended', 'failed', 'cancelled'];

export const RUN_IT_AGAIN = 'Run it again.';

export interface WorkStatus {
  work: Work;
  retryable: boolean;
  /** In the job's terms, where those say more than the pod's. */
  finding: Finding | undefined;
}

/** Whether the pod is there for one job. Otherwise it has work only while it is leased. */
function hasJob({ facts, rules, runner }: Evidence): boolean | undefined {
  if (rules.work) return rules.work === 'pod';
  return runner && (runner.hasJob?.(facts) ?? true);
}

/** A pasted exit may have no times. */
const hasRun = ({ running, exit, lastExit }: Container) =>
  running !== undefined ||
  [exit, lastExit].some(
    (run) => (run?.startedAt ?? Number(run?.reason === 'Error' || run?.reason === 'OOMKilled')) > 0,
  );

/** Statuses get lost, so that a job never ran needs a sign of its own. */
function neverRan(evidence: Evidence, { kind }: Finding): boolean {
  const { facts, pod, candidates, end } = evidence;
  const { wasReady, runs, undisturbed } = facts.memory;
  if (!facts.newest)
    return (
      kind !== 'unknown' &&
      !facts.events.some(({ reason }) => /^(Started|Killing|BackOff|Unhealthy)$/.test(reason))
    );
  const isCandidate = (name: string) => candidates.some((each) => each.name === name);
  if (wasReady || candidates.some(hasRun) || runs.some((run) => isCandidate(run.container) && run.startedAt))
    return false;
  return (
    kind === 'rejected' ||
    kind === 'start-error' ||
    end?.container?.role === 'init' ||
    undisturbed?.terminal === false ||
    pod.phase === 'Pending' ||
    candidates.some(({ waiting }) => waiting)
  );
}

const isPlatforms = (finding: Finding) => finding.retryable ?? RETRYABLE.includes(finding.kind);

function afterPlainDelete(evidence: Evidence, finding: Finding): Ending {
  const { facts, runner, main } = evidence;
  if (wasFinishedBy(evidence, finding.at ?? 0))
    return { work: 'ended', summary: `Its job ended, and ${runner?.title} then removed it.` };
  if (wasCancelled(facts))
    return { work: 'cancelled', summary: `${finding.summary} Its owner withdrew the job.` };
  if (!runner?.readDelete) return { work: neverRan(evidence, finding) ? 'not-started' : 'interrupted' };

  const ending = readPlainDelete(evidence);
  const code = facts.fromLog?.script;
  const meaning =
    ending?.work === 'failed' && typeof code === 'number' && main && meaningOf(evidence, main.name, { code });
  if (ending && meaning)
    return {
      ...ending,
      ...meaning,
      summary: `${ending.summary} ${meaning.summary}`,
      ...(meaning.retryable && {
        kind: meaning.kind ?? 'exit-error',
        container: main.name,
        exitCode: code,
        work: 'interrupted',
      }),
    };
  return (
    ending ?? {
      work: 'unknown',
      summary: `${finding.summary} ${runner.title} deletes its own pods, so what became of the job is not known.`,
    }
  );
}

function endOfJob(evidence: Evidence, finding: Finding): Ending {
  const { facts, pod, runner, disruptions } = evidence;
  if (finding.work) return { work: finding.work };
  if (finding.kind === 'completed') return { work: runner?.hidesResult?.(pod) ? 'ended' : 'succeeded' };
  if (finding.kind === 'deleted') return afterPlainDelete(evidence, finding);
  if (facts.fromLog?.script === 0)
    return { work: 'succeeded', summary: `${finding.summary} Its job's script had passed by then.` };
  if (finding.kind === 'unknown' && disruptions.length === 0) return { work: 'unknown' };
  if (neverRan(evidence, finding)) return { work: 'not-started' };
  const isFromOutside = isPlatforms(finding) || finding.kind === 'peer-failed' || finding.kind === 'unknown';
  return { work: isFromOutside ? 'interrupted' : 'failed' };
}

function endingOf(evidence: Evidence, { state, finding }: PodStatus): Ending {
  const { facts, pod, candidates } = evidence;
  const isForJob = hasJob(evidence);
  if (!finding || !(isOver(state) || state === 'lost' || state === 'terminating')) {
    if (facts.brokeLease) return { work: 'interrupted' };
    if (!isForJob) return { work: 'none' };
    return {
      work:
        facts.memory.wasReady || (pod.phase === 'Running' && candidates.some(hasRun)) ? 'running' : 'waiting',
    };
  }
  const job = (isForJob ?? pod.restartPolicy !== 'Always') ? endOfJob(evidence, finding) : undefined;
  const endedByItself = job && finding.kind !== 'deleted' && RAN_ITS_COURSE.includes(job.work);
  return facts.brokeLease && !endedByItself ? { work: 'interrupted' } : (job ?? { work: 'none' });
}

/** A runner that is told to stop reports its job as cancelled within this long. */
const STOPS_WITHIN = 2 * MINUTE;

/** The CI system knows how the job ended, and seldom why. So it explains only a plain delete, and erases no cause. */
function withCiResult(
  { facts: { fromCi, fromLog } }: Evidence,
  { finding, since }: PodStatus,
  ending: Ending,
): Ending {
  const { work } = ending;
  if (!fromCi || !finding || work === 'running' || work === 'waiting') return ending;
  const isPlainDelete = finding.kind === 'deleted';
  const told = (next: Work, words: string): Ending =>
    next === work ? ending : { work: next, summary: `${finding.summary} ${words}`, hint: undefined };
  const { result, at = Infinity } = fromCi;
  if (result === 'passed') return told('succeeded', 'Its CI system says that the job passed.');
  if (work === 'failed' && !isPlainDelete) return ending;

  // The CI system's times are in whole seconds.
  const lag = at - Math.floor((earliest(finding.at, since) ?? 0) / SECOND) * SECOND;
  const followedPod = work === 'interrupted' && lag >= 0 && lag <= STOPS_WITHIN;
  if (result === 'cancelled' || (result === 'stopped' && !followedPod))
    return told('cancelled', 'Its CI system says that the job was cancelled.');
  if (isPlainDelete && result === 'timed-out')
    return { ...told('failed', 'Its CI system says that the job timed out.'), kind: 'deadline-exceeded' };
  // A job goes on after its script, as when it uploads its artifacts.
  if (work === 'succeeded' && isPlatforms(finding) && !isPlainDelete)
    return told('interrupted', 'Its script had passed, but its CI system says that the job did not finish.');
  if (!isPlainDelete || work !== 'unknown') return ending;
  // A runner may call a script that the delete killed a failed script. One that failed by itself had ended before that.
  if (fromLog?.script === 'echoed') return told('interrupted', "Its job's script was still running.");
  return result === 'runner-failed'
    ? told('interrupted', 'Its CI system says that the runner lost the job.')
    : told('failed', 'Its CI system says that the job failed.');
}

export function workOf(evidence: Evidence, status: PodStatus): WorkStatus {
  const ending = withCiResult(evidence, status, endingOf(evidence, status));
  const { work } = ending;
  if (!status.finding) return { work, retryable: false, finding: undefined };

  const finding = { ...status.finding, ...ending };
  const retryable =
    isPlatforms(finding) &&
    !RAN_ITS_COURSE.includes(work) &&
    !(work === 'unknown' && evidence.runner?.readDelete);
  // A pod that is only out of reach may still be running, and its hint says so.
  const mayRepeat =
    retryable && (work === 'interrupted' || work === 'not-started') && finding.reason !== 'NodeNotReady';
  const isDone = work === 'succeeded' || work === 'ended';
  const hint = mayRepeat ? `${RUN_IT_AGAIN} ${finding.hint ?? ''}` : isDone ? ending.hint : finding.hint;
  return { work, retryable, finding: { ...finding, hint } };
}
