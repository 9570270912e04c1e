/** Whether a job is run again. Every reason is in podvigil's own words, since it may appear in a public comment. */

import type { RerunAnswer, Verdict } from '../../contract.ts';
import { plural } from '../../lib/text.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { CiSystem } from '../settings/types.ts';
import type { NodeFacts, PodFacts } from '../snapshots/facts.ts';
import type { Judgement } from '../verdict/judge.ts';
import { allowsJob } from './place.ts';
import { GIVE_UP_AFTER } from './progress.ts';
import type { CiJob, PipelineState, RerunRecord } from './types.ts';

export interface Candidate {
  entry: Pick<RerunRecord, 'at' | 'intentAt' | 'refusals'>;
  job: CiJob;
  verdict: Verdict;
  mayStillRun: boolean;
  isPaused: boolean;
}

export interface Situation {
  system: CiSystem;
  /** Every attempt at every job of the pipeline. */
  jobs: CiJob[];
  /** It is read only once a job would be due without it. */
  pipeline?: PipelineState;
  /** Another of its jobs has failed on a pod whose death may still be on its way here. */
  expectsMore?: boolean;
  now: number;
}

export type Decision = RerunAnswer | { decision: 'due' };

/** A request that got no answer may still be on its way for this long. */
const IN_FLIGHT_FOR = 20 * SECOND;
const MAX_REFUSALS = 3;
/** Longer than Kubernetes takes to notice a silent kubelet. */
const KUBELET_IS_MISSED_WITHIN = MINUTE;

const skip = (reason: string): RerunAnswer => ({ decision: 'skipped', reason, url: null });
export const wait = (reason: string): RerunAnswer => ({ decision: 'waiting', reason, url: null });
export const ranAgain = (url: string | undefined): RerunAnswer => ({
  decision: 'rerun',
  reason: 'podvigil ran it again.',
  url: url ?? null,
});
export const NOT_TIED = skip('The CI system does not confirm that the job ran on this pod.');
export const TOO_LATE = skip('A day has passed since its pod ended.');
export const NOT_KNOWN = skip('The CI system no longer knows its pipeline.');
export const notADeath = ({ work }: Verdict): RerunAnswer =>
  skip(`The CI system's word is that the work ${work === 'cancelled' ? 'was ' : ''}${work}.`);
export const PAUSED = wait('Re-runs are paused by an operator.');

/** GitHub repeats a run, once and only when it has finished. GitLab repeats single jobs. */
export const repeatsWholeRuns = ({ type }: CiSystem): boolean => type === 'github';

/** A pod that is deleted with no grace leaves no word of its stop. A kubelet that stays in touch has seen to it. */
export function mayRunUntil(
  { verdict, abandoned }: Pick<Judgement, 'verdict' | 'abandoned'>,
  { tombstone, newest }: PodFacts,
  node: NodeFacts | undefined,
): number {
  if (verdict.stopped || abandoned) return 0;
  const ready = node?.newest?.node?.ready;
  if (!tombstone || !newest || !ready?.holds) return Infinity;
  return Math.max(tombstone.at + newest.pod.graceMs, ready.at ?? 0) + KUBELET_IS_MISSED_WITHIN;
}

function successorOf(job: CiJob, { system, jobs }: Situation): CiJob | undefined {
  const later = jobs.filter(({ attempt }) => attempt > job.attempt).sort((a, b) => a.attempt - b.attempt);
  return later.find(({ name }) => name === job.name) ?? (repeatsWholeRuns(system) ? later[0] : undefined);
}

function refusalOf({ entry, job, verdict }: Candidate, { system, pipeline }: Situation): string | undefined {
  const { work, retryable } = verdict;
  const { mode, attempts } = system.rerun;
  if (work === 'succeeded' || work === 'ended' || job.end?.result === 'passed') return 'The job passed.';
  if (work === 'cancelled' || job.end?.result === 'cancelled') return 'The job was cancelled.';
  if (work === 'unknown') return job.end && 'It is not known what ended the job.';
  if (!retryable) return 'The same would happen on another pod.';
  if (mode === 'off') return 'Re-runs are off.';
  if (!allowsJob(system, job.name)) return 'Its name is not among the jobs that may be run again.';
  if (job.attempt > attempts) return `It has had its ${plural(attempts, 're-run')}.`;
  if (entry.refusals?.[MAX_REFUSALS - 1])
    return `The CI system refused to run it again (${entry.refusals.at(-1)}).`;
  // A job that its runner stopped is enough for its run to read as cancelled.
  if (pipeline?.isCancelled && job.end?.result !== 'stopped') return 'Its pipeline was cancelled.';
  if (pipeline?.isSuperseded) return 'A newer commit has replaced it.';
  return undefined;
}

function decideOne(candidate: Candidate, situation: Situation): Decision {
  const { entry, job, verdict } = candidate;
  const { system, pipeline, now } = situation;
  const successor = successorOf(job, situation);
  if (successor)
    return entry.intentAt === undefined
      ? { ...skip('It has been run again already.'), url: successor.url ?? null }
      : ranAgain(successor.url);
  if (entry.intentAt !== undefined && now < entry.intentAt + IN_FLIGHT_FOR)
    return wait('A re-run was asked for, and the answer was lost.');
  const refusal = refusalOf(candidate, situation);
  if (refusal) return skip(refusal);
  if (now > entry.at + GIVE_UP_AFTER) return TOO_LATE;
  if (!job.end) return wait('The CI system has not ended the job yet.');
  if (verdict.work !== 'interrupted' && verdict.work !== 'not-started')
    return wait('Its pod is at work again.');
  if (candidate.mayStillRun) return wait('The first attempt may still be running.');
  if (pipeline?.isBusy) return wait('The rest of its run has to finish first.');
  if (candidate.isPaused && system.rerun.mode === 'on') return PAUSED;
  return { decision: 'due' };
}

/** A run takes one request, which for several jobs repeats all that did not pass. Either kind repeats their dependents. */
function obstacleToRun(due: CiJob[], { system, jobs, expectsMore }: Situation) {
  const others = jobs.filter(
    ({ id, attempt }) => attempt === due[0]?.attempt && !due.some((job) => job.id === id),
  );
  const hasFailed = ({ end }: CiJob) => end !== undefined && end.result !== 'passed';
  if (expectsMore) return wait('Other jobs of its run may have died with it.');
  const mayDepend = ({ end, startedAt = 0 }: CiJob) =>
    end && due.some((job) => startedAt >= (job.end?.at ?? Infinity));
  const isRepeated = (other: CiJob) => mayDepend(other) || (due.length > 1 && hasFailed(other));
  return others.some((other) => isRepeated(other) && !allowsJob(system, other.name))
    ? skip('That could also repeat a job that may not be run again.')
    : undefined;
}

export const distinctJobs = (jobs: CiJob[]): CiJob[] => [
  ...new Map(jobs.map((job) => [job.id, job])).values(),
];

/** One decision for each of a pipeline's pods that is still undecided. */
export function decideReruns(candidates: Candidate[], situation: Situation): Decision[] {
  const { system } = situation;
  const alone = candidates.map((candidate) => decideOne(candidate, situation));
  const jobsThatAre = (wanted: Decision['decision']) =>
    candidates.flatMap(({ job }, at) => (alone[at]?.decision === wanted ? job : []));
  const [due, waiting] = [distinctJobs(jobsThatAre('due')), jobsThatAre('waiting')];
  const isWhole = repeatsWholeRuns(system);
  return candidates.map(({ job }, at) => {
    const decision = alone[at] as Decision;
    if (decision.decision !== 'due') return decision;
    if (waiting.some(({ id }) => isWhole || id === job.id))
      return wait('It waits for another pod of its pipeline.');
    const obstacle = isWhole && obstacleToRun(due, situation);
    if (obstacle) return obstacle;
    return system.rerun.mode === 'dry-run' && situation.pipeline
      ? { decision: 'would-rerun', reason: 'podvigil would run it again, but this is a dry run.', url: null }
      : decision;
  });
}
