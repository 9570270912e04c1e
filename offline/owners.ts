import type { JobVerdict, Verdict, Work } from '../shared/contract.ts';
import { culpritAmong, type JudgedPod } from '../shared/domain/jobs/culprit.ts';
import { judgeJob } from '../shared/domain/jobs/job-verdict.ts';
import { placeholderFacts, standInFor } from '../shared/domain/jobs/placeholder.ts';
import { eventsAbout, hasGivenUp } from '../shared/domain/owners/events.ts';
import { withOwners } from '../shared/domain/owners/evidence.ts';
import { gangOf, isGang } from '../shared/domain/owners/gangs.ts';
import { controllerOf, linkedOwnersOf, ownerRef } from '../shared/domain/owners/links.ts';
import { mergeOwner, noOwnerFacts } from '../shared/domain/owners/merge-owner.ts';
import type { PodFacts } from '../shared/domain/snapshots/facts.ts';
import type { OwnerFacts, OwnerSnapshot } from '../shared/domain/snapshots/owners.ts';
import { toCause } from '../shared/domain/verdict/outcome.ts';
import { iso } from '../shared/lib/time.ts';
import { append, type ObservationCollector, type PodInput } from './gather.ts';
import { withPastVerdict } from './past-verdicts.ts';

interface Placed {
  facts: PodFacts;
  position: number;
  /** A placeholder has none. */
  input?: PodInput;
}

type VerdictOf = (facts: PodFacts) => Verdict;

/** Each pod in the light of its owners, and a placeholder for each that is missing, in order of first mention. */
export function judgeWithOwners(
  pods: Placed[],
  { owners, created }: ObservationCollector,
  verdictOf: VerdictOf,
  now: number,
): (Placed & JudgedPod)[] {
  for (const { facts, position } of pods) {
    const gang = facts.newest && gangOf(facts.namespace, facts.newest.pod);
    if (gang && !owners.has(gang.id)) owners.set(gang.id, { facts: noOwnerFacts(gang), position });
  }
  const known = new Map([...owners].map(([id, { facts }]) => [id, facts]));
  const judged = (pod: Placed) => {
    const linked = linkedOwnersOf(pod.facts).flatMap((id) => known.get(id) ?? []);
    const facts = withOwners(pod.facts, linked);
    const verdict = verdictOf(facts);
    const past = facts.newest ? undefined : pod.input?.past;
    return { ...pod, facts, verdict: past ? withPastVerdict(verdict, past) : verdict };
  };
  const isOnlyPod = (facts: PodFacts) =>
    !facts.newest &&
    linkedOwnersOf(facts).some((id) => created.get(id)?.every((name) => name === facts.name));

  const podsOf = new Map<string, Placed[]>();
  for (const pod of pods) {
    const { facts, input } = pod;
    const controller = input?.pod ? controllerOf(facts.namespace, input.pod) : input?.past?.owner;
    for (const id of new Set([...linkedOwnersOf(facts), ...(controller ? [controller.id] : [])]))
      append(podsOf, id, pod);
  }

  const placeholders: (Placed & JudgedPod)[] = [];
  for (const [id, { facts: seen, position }] of owners) {
    // A described pod knows its owner only by name.
    const own = podsOf.get(id) ?? podsOf.get(ownerRef(seen.namespace, seen.kind, seen.name).id) ?? [];
    const owner = own.reduce((each, { facts }) => withPod(each, facts), seen);
    if (hasGivenUp(owner) || isGang(owner))
      known.set(id, { ...owner, culprit: culpritAmong(own.map(judged), owner) });
    const sibling = own.find(({ facts }) => facts.uid === owner.newestPod?.uid)?.input?.pod;
    const facts = placeholderFacts(owner, sibling);
    const missing = facts?.fromOwners?.events
      ? { facts, verdict: verdictOf(facts) }
      : own.length === 0 && jobAlone(owner, verdictOf, now);
    if (missing) placeholders.push({ ...missing, position });
  }
  const real = pods
    .map(judged)
    .map((pod) => (isOnlyPod(pod.facts) ? { ...pod, verdict: withNoPeer(pod.verdict) } : pod));
  return [...real, ...placeholders].sort((a, b) => a.position - b.position);
}

function withPod(owner: OwnerFacts, { uid, newest }: PodFacts): OwnerFacts {
  if (!newest) return owner;
  const newestPod = { uid, createdAt: newest.pod.createdAt ?? 0 };
  return mergeOwner(owner, { type: 'owner-event', owner, stamp: newest, newestPod });
}

/** Under OnFailure a Job counts restarts, and deletes the pod that has used them up. */
function withNoPeer(verdict: Verdict): Verdict {
  const { cause } = verdict;
  if (cause?.kind !== 'peer-failed' || cause.peer || cause.reason !== 'BackoffLimitExceeded') return verdict;
  return {
    ...verdict,
    cause: { ...cause, kind: 'unknown' },
    work: 'unknown',
    summary: `Removed by ${cause.by}, which reached its backoff limit. Its Events name no other pod, so this one probably kept failing.`,
    hint: 'Its log went with it. With restartPolicy: Never, a Job keeps its failed pods and their logs.',
  };
}

/** A Job's last Event repeats the condition that ended it. */
function jobFromEvents(owner: OwnerFacts): OwnerSnapshot | undefined {
  const end = [...eventsAbout(owner, 'failure'), ...eventsAbout(owner, 'deadline')].at(-1);
  return end && owner.kind === 'Job'
    ? { name: owner.name, conditions: [{ ...end, type: 'Failed', holds: true }] }
    : undefined;
}

function workOfJob({ state, cause, retryable }: Pick<JobVerdict, 'state' | 'cause' | 'retryable'>): Work {
  if (state === 'succeeded') return state;
  if (state !== 'failed') return cause ? 'waiting' : 'unknown';
  if (cause?.kind === 'deleted') return 'cancelled';
  return cause?.kind === 'not-created' ? 'not-started' : retryable ? 'interrupted' : 'failed';
}

/** The verdict on a Job with no pod in the input, as a placeholder's. */
function jobAlone(owner: OwnerFacts, verdictOf: VerdictOf, now: number): JudgedPod | undefined {
  const job = owner.objects.Job?.snapshot ?? jobFromEvents(owner);
  if (!job) return undefined;
  const { state, cause, summary, hint, retryable } = judgeJob({ owner, job, pods: [], now }).verdict;
  const since = job.conditions[0]?.at ?? job.createdAt ?? now;
  const facts = standInFor(owner, since, since);
  const verdict: Verdict = {
    ...verdictOf(facts),
    state: state === 'queued' || state === 'running' ? 'starting' : state,
    since: iso(since),
    lastKnown: null,
    work: workOfJob({ state, cause, retryable }),
    retryable,
    ...(cause
      ? { cause, summary, hint }
      : {
          cause: toCause({ kind: 'unknown' }),
          summary: 'The Job has not ended, and the input has none of its pods.',
          hint: `Add them: kubectl -n ${owner.namespace} get jobs,pods,events -o json`,
        }),
  };
  return { facts, verdict };
}
