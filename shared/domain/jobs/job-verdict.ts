import type { Cause, JobState, JobVerdict, Verdict } from '../../contract.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { MINUTE } from '../../lib/time.ts';
import { refusalsSinceLastPod } from '../owners/events.ts';
import { existing } from '../owners/merge-owner.ts';
import { runnerOf } from '../runners/all.ts';
import type { OwnerFacts, OwnerSnapshot } from '../snapshots/owners.ts';
import { isTerminal } from '../snapshots/snapshot.ts';
import { explainAdmission } from '../verdict/causes/admission.ts';
import type { Finding } from '../verdict/causes/finding.ts';
import { sentence } from '../verdict/causes/finding.ts';
import { explainDeadline, explainRefusal } from '../verdict/causes/owners.ts';
import { wasFinishedBy } from '../verdict/evidence.ts';
import { isDeath, isDoomed, toCause } from '../verdict/outcome.ts';
import { SELDOM_CLEARS_AFTER } from '../verdict/stuck.ts';
import type { JudgedPod } from './culprit.ts';

/** The verdict on a Job: a pure function of its facts, its pods' verdicts and time. */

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
  /** The cluster no longer has it, whatever the table has heard. */
  isGone?: boolean;
}

export function judgeJob(input: Job): JobJudgement {
  const { owner, job } = input;
  const status = ended(input) ?? suspended(input) ?? elsewhere(job) ?? active(input);
  const { state, cause = null, summary, hint = null, retryable = false, pod } = status;
  const verdicts = input.pods.map(({ verdict }) => verdict).reverse();
  const ready = verdicts.filter((each) => each.state === 'ready');
  const left = (job.completions ?? job.parallelism ?? 1) - verdicts.filter(hasCompleted).length;
  const isFull =
    state === 'running' &&
    (job.managed?.ready ?? ready.length) >= Math.max(1, Math.min(job.parallelism ?? 1, left));
  const pods = [...(pod ? [pod] : []), ...verdicts.filter((each) => each !== pod)];
  const { namespace, name, id: uid } = owner;
  return {
    verdict: { namespace, name, uid, state, cause, summary: oneLine(summary), hint, retryable, pods },
    allReady: isFull ? ready : undefined,
    lacksCulprit: state === 'failed' && cause?.kind === 'unknown' && !owner.culprit,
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

const SUCCEEDED: JobStatus = {
  state: 'succeeded',
  cause: toCause({ kind: 'completed' }),
  summary: 'Completed.',
};

/** A Job that went while nobody watched may have finished first, and then only its pods can tell. */
function removed({ owner, job, pods, isGone }: Job): JobStatus | undefined {
  const { gone, lastSeen } = owner.objects.Job ?? {};
  if (!job.deleting && !gone && !isGone) return undefined;
  const deleted = { state: 'failed', cause: toCause({ kind: 'deleted' }) } as const;
  if (job.deleting || (gone && !lastSeen))
    return { ...deleted, summary: 'The Job was deleted before it had finished.' };
  const done = pods.filter(({ verdict }) => hasCompleted(verdict)).length;
  return done >= Math.max(1, job.completions ?? job.parallelism ?? 1)
    ? SUCCEEDED
    : {
        ...deleted,
        summary: 'The Job was deleted, and podvigil did not see whether it had finished.',
        hint: 'Look for its results before you submit it again.',
      };
}

/** A deadline is not the cause if the work never began, or was over. */
function pastDeadline({ owner, pods, now }: Job, at = now): JobStatus | undefined {
  const last = pods.findLast(({ verdict }) => !verdict.placeholder);
  const pod = last?.facts.newest?.pod;
  if (last && pod && wasFinishedBy({ pod, runner: runnerOf(pod.labels) }, at))
    return isDeath(last.verdict)
      ? fromPod('failed', last.verdict, `Pod ${last.verdict.name} failed.`)
      : SUCCEEDED;
  if (pods.some(({ verdict }) => !verdict.placeholder && verdict.work !== 'not-started')) return undefined;
  if (last && last.verdict.cause?.kind !== 'deadline-exceeded')
    return fromPod('failed', last.verdict, `Pod ${last.verdict.name} never started.`);
  const refusal = refusalsSinceLastPod(owner).at(-1);
  const finding = refusal && explainRefusal(owner.namespace, { ...refusal, on: owner });
  return (
    finding &&
    fromFinding('failed', {
      ...finding,
      summary: `The Job ran past its deadline with no pod. ${finding.summary}`,
    })
  );
}

function elsewhere({ managed }: OwnerSnapshot): JobStatus | undefined {
  return (
    managed && {
      state: managed.ready > 0 ? 'running' : 'queued',
      summary: `It is run elsewhere, by ${managed.by}, which reports ${plural(managed.ready, 'pod')} ready.`,
    }
  );
}

function ended(input: Job): JobStatus | undefined {
  const { owner, job, pods } = input;
  const { namespace, name } = owner;
  if (job.conditions.some(({ type }) => type === 'Complete')) return SUCCEEDED;
  const [failure] = job.conditions;
  if (!failure) return removed(input);

  const { reason = 'Failed', message } = failure;
  if (reason === 'DeadlineExceeded')
    return (
      pastDeadline(input, failure.at) ??
      fromFinding('failed', explainDeadline(namespace, { on: owner, reason, message }))
    );

  const { culprit } = owner;
  if (culprit) {
    const lead = `The Job failed (${reason}) because of pod ${culprit.name}.`;
    const pod = pods.find(({ verdict }) => verdict.uid === culprit.uid)?.verdict;
    if (pod) return { ...fromPod('failed', pod, lead), retryable: pod.retryable };
    // A Job may outlive the record of its pod.
    const { kind, summary, retryable } = culprit;
    return { ...fromFinding('failed', { kind, summary: `${lead} ${summary}` }), retryable };
  }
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
  const setback = finding.clears ? undefined : lastSetback(owner, pods);
  if (!setback) return status;
  const hint = isStuck ? status.hint : setback.hint;
  return { ...status, cause: setback.cause, summary: `${setback.summary} ${status.summary}`, hint };
}

/** Why its last turn came to nothing. Kueue requeues a Job whose pod is refused, which would hide the refusal. */
function lastSetback(owner: OwnerFacts, pods: JudgedPod[]): Omit<JobStatus, 'state'> | undefined {
  const refusal = refusalsSinceLastPod(owner).at(-1);
  if (refusal) return fromFinding('queued', explainRefusal(owner.namespace, { ...refusal, on: owner }));
  const last = pods.at(-1)?.verdict;
  return last?.cause?.kind === 'preempted' ? last : undefined;
}

/** A sidecar may still be uploading results, so a success is given longer. */
const SIDECAR_ENDS_WITHIN = { failed: SELDOM_CLEARS_AFTER, succeeded: 10 * MINUTE };

/** The Job goes by a pod's phase, which does not move while any of its containers runs. */
function keptAlive({ facts, verdict }: JudgedPod, now: number): JobStatus | undefined {
  const { state, since, name, namespace } = verdict;
  const pod = facts.newest?.pod;
  if (!pod || isTerminal(pod) || pod.deletion || (state !== 'failed' && state !== 'succeeded'))
    return undefined;
  const alive = pod.containers.find(({ role, running }) => role === 'app' && running);
  if (!alive) return undefined;
  const isStuck = Date.parse(since) + SIDECAR_ENDS_WITHIN[state] <= now;
  const lead = `The Job neither counts nor replaces pod ${name} while its container ${alive.name} runs.`;
  return {
    ...fromPod(isStuck ? 'stuck' : 'running', verdict, lead),
    hint: `Make a helper a native sidecar: an init container with restartPolicy: Always. To end this pod: kubectl -n ${namespace} delete pod ${name}`,
  };
}

function active({ job, pods, now }: Job): JobStatus {
  const verdicts = pods.map(({ verdict }) => verdict);
  const living = verdicts.filter(({ state }) => state === 'stuck' || !isDoomed(state));
  const working = living.filter(({ state }) => state === 'ready' || state === 'unready');
  // A Job counts the crashes itself, and pods that lack only room get it when their siblings end.
  const resolvesItself = ({ cause }: Verdict) =>
    (cause?.exitCode != null && job.template?.restartPolicy === 'OnFailure') ||
    (working.length > 0 && /exceeded quota|Insufficient|Too many pods/.test(cause?.message ?? ''));
  const stuck = living.find((pod) => pod.state === 'stuck' && !resolvesItself(pod));
  if (stuck) return fromPod('stuck', stuck, `Pod ${stuck.name} is stuck.`);

  const lingering = pods.flatMap((pod) => keptAlive(pod, now) ?? []);
  const held = lingering.find(({ state }) => state === 'stuck') ?? lingering[0];
  if (held) return held;
  const state = living.some(({ node }) => node) ? 'running' : 'queued';
  const hindered = living.find(({ cause }) => cause);
  if (hindered) return fromPod(state, hindered, `Pod ${hindered.name} is ${hindered.state}.`);
  const done = verdicts.filter(hasCompleted).length;
  const progress =
    job.completions && job.completions > 1 ? `; ${done} of ${job.completions} have completed` : '';
  if (living.length > 0) {
    const ready = living.filter((pod) => pod.state === 'ready').length;
    const standing =
      living.length === 1
        ? `Pod ${living[0]?.name} is ${living[0]?.state}`
        : `${ready} of ${living.length} pods are ready`;
    return { state, summary: `${standing}${progress}.` };
  }
  const last = verdicts.at(-1);
  if (!last) return { state, summary: 'Waiting for the Job to create a pod.' };
  if (hasCompleted(last)) return { state: 'running', summary: `Pod ${last.name} has completed${progress}.` };
  const next = job.triesOnce ? 'count the end of' : 'replace';
  return fromPod('running', last, `Waiting for the Job to ${next} pod ${last.name}.`);
}
