import type { Cause, JobState, JobVerdict, Verdict } from '../../contract.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { toCause } from '../verdict/cause.ts';
import type { Finding } from '../verdict/causes/finding.ts';
import { sentence } from '../verdict/causes/finding.ts';
import { explainDeadline } from '../verdict/causes/owners.ts';
import { isDoomed } from '../verdict/judge.ts';
import { SELDOM_CLEARS_AFTER } from '../verdict/stuck.ts';
import { explainAdmission } from './admission.ts';
import type { JudgedPod } from './culprit.ts';
import { existing } from './merge-owner.ts';
import type { OwnerFacts, OwnerSnapshot } from './types.ts';

/** The verdict on a Job: a pure function of its facts, its pods' verdicts and time. */

const MAX_PODS_LISTED = 1000;

export interface JobJudgement {
  verdict: JobVerdict;
  /** Its pods that are ready, once they are all that it runs at a time. */
  allReady: Verdict[] | undefined;
  /** It has failed, and the pod at fault is not known. */
  lacksCulprit: boolean;
}

interface JobStatus extends Pick<JobVerdict, 'state' | 'summary'> {
  cause?: Cause | null;
  hint?: string | null;
  retryable?: boolean;
  /** The pod that the summary is about. */
  pod?: Verdict;
}

interface Job {
  owner: OwnerFacts;
  job: OwnerSnapshot;
  /** Oldest first, with the placeholder for a missing one last. */
  pods: JudgedPod[];
  now: number;
}

export function judgeJob(input: Job): JobJudgement {
  const { owner, job } = input;
  const status = ended(input) ?? suspended(input) ?? active(input);
  const { state, cause = null, summary, hint = null, retryable = false, pod } = status;
  const verdicts = input.pods.map(({ verdict }) => verdict).reverse();
  const ready = verdicts.filter((each) => each.state === 'ready');
  const left = (job.completions ?? job.parallelism ?? 1) - verdicts.filter(hasCompleted).length;
  const isFull = state === 'running' && ready.length >= Math.max(1, Math.min(job.parallelism ?? 1, left));
  const pods = [...(pod ? [pod] : []), ...verdicts.filter((each) => each !== pod)].slice(0, MAX_PODS_LISTED);
  const { namespace, name, id: uid } = owner;
  return {
    verdict: { namespace, name, uid, state, cause, summary: oneLine(summary), hint, retryable, pods },
    allReady: isFull ? ready : undefined,
    lacksCulprit: state === 'failed' && cause?.kind === 'unknown' && !pod,
  };
}

const hasCompleted = ({ cause }: Verdict) => cause?.kind === 'completed';

const fromFinding = (state: JobState, finding: Finding): JobStatus => ({
  state,
  cause: toCause(finding),
  summary: finding.summary,
  hint: finding.hint,
});

const fromPod = (state: JobState, pod: Verdict, lead: string): JobStatus => ({
  state,
  pod,
  cause: pod.cause,
  summary: pod.placeholder ? pod.summary : `${lead} ${pod.summary}`,
  hint: pod.hint,
});

function ended({ owner, job, pods }: Job): JobStatus | undefined {
  const { namespace, name } = owner;
  if (job.conditions.some(({ type }) => type === 'Complete'))
    return { state: 'succeeded', cause: toCause({ kind: 'completed' }), summary: 'Completed.' };
  const [failure] = job.conditions;
  if (!failure)
    return job.deleting || owner.objects.Job?.gone
      ? {
          state: 'failed',
          cause: toCause({ kind: 'deleted' }),
          summary: 'The Job was deleted before it had finished.',
          retryable: true,
        }
      : undefined;

  const { reason = 'Failed', message } = failure;
  if (reason === 'DeadlineExceeded')
    return fromFinding('failed', explainDeadline(namespace, { on: owner, reason, message }));

  const pod = pods.find(({ verdict }) => verdict.uid === owner.culprit?.uid)?.verdict;
  if (pod)
    return {
      ...fromPod('failed', pod, `The Job failed (${reason}) because of pod ${pod.name}.`),
      retryable: pod.retryable,
    };
  return fromFinding('failed', {
    kind: 'unknown',
    reason,
    message,
    summary: sentence(`The Job failed (${reason}), and the pod at fault is not known`, message),
    hint: `See: kubectl -n ${namespace} describe job ${name}`,
  });
}

function suspended({ owner, job, pods, now }: Job): JobStatus | undefined {
  if (!job.suspended) return undefined;
  const workload = existing(owner, 'Workload');
  const finding: Finding = workload
    ? explainAdmission(owner.namespace, workload)
    : {
        kind: 'gated',
        reason: 'Suspended',
        summary: job.queue
          ? `Waiting for Kueue to admit it to the queue ${job.queue}.`
          : 'The Job is suspended.',
        hint: job.queue
          ? `See how it stands: kubectl -n ${owner.namespace} get workloads`
          : 'It starts when spec.suspend is set to false.',
      };
  const stuckAt = finding.clears && (finding.at ?? job.createdAt ?? now) + SELDOM_CLEARS_AFTER;
  const isStuck = workload?.suspended || (stuckAt !== undefined && stuckAt <= now);
  const status = fromFinding(isStuck ? 'stuck' : 'queued', finding);
  const last = pods.at(-1)?.verdict;
  return last?.cause?.kind === 'preempted' && !finding.clears
    ? { ...status, cause: last.cause, summary: `${last.summary} ${status.summary}` }
    : status;
}

function active({ job, pods }: Job): JobStatus {
  const verdicts = pods.map(({ verdict }) => verdict);
  const living = verdicts.filter(({ state }) => state === 'stuck' || !isDoomed(state));
  const working = living.filter(({ state }) => state === 'ready' || state === 'unready');
  // A Job counts the crashes itself, and pods that lack only room get it when their siblings end.
  const resolvesItself = ({ cause }: Verdict) =>
    (cause?.exitCode != null && job.template?.restartPolicy === 'OnFailure') ||
    (working.length > 0 && /exceeded quota|Insufficient|Too many pods/.test(cause?.message ?? ''));
  const stuck = living.find((pod) => pod.state === 'stuck' && !resolvesItself(pod));
  if (stuck) return fromPod('stuck', stuck, `Pod ${stuck.name} is stuck.`);

  const state = living.some(({ node }) => node) ? 'running' : 'queued';
  const hindered = living.find(({ cause }) => cause);
  if (hindered) return fromPod(state, hindered, `Pod ${hindered.name} is ${hindered.state}.`);
  const done = verdicts.filter(hasCompleted).length;
  const progress =
    job.completions && job.completions > 1 ? `; ${done} of ${job.completions} have completed` : '';
  if (living.length > 0) {
    const ready = living.filter((pod) => pod.state === 'ready').length;
    return { state, summary: `${ready} of ${plural(living.length, 'pod')} ready${progress}.` };
  }
  const last = verdicts.at(-1);
  if (!last) return { state, summary: 'Waiting for the Job to create a pod.' };
  return hasCompleted(last)
    ? { state: 'running', summary: `Pod ${last.name} has completed${progress}.` }
    : fromPod('running', last, `Waiting for the Job to replace pod ${last.name}.`);
}
