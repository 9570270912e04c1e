import { MINUTE, SECOND } from '../../../lib/time.ts';
import { endedWell, looksKilled } from '../../facts/containers.ts';
import type { Topic } from '../../owners/events.ts';
import { topicOf } from '../../owners/events.ts';
import { isNamedByOwner, REASON_LEADS_BY, removedAt } from '../../owners/evidence.ts';
import { gangOf } from '../../owners/gangs.ts';
import type { Culprit, OwnerEvent } from '../../snapshots/owners.ts';
import { conditionOf } from '../../snapshots/snapshot.ts';
import type { Evidence } from '../evidence.ts';
import { wasFinishedBy } from '../evidence.ts';
import { explainAdmission } from './admission.ts';
import { deleted } from './deletion.ts';
import { explainExit } from './exits.ts';
import type { Finding, Rule } from './finding.ts';
import { lowerFirst, sentence } from './finding.ts';
import { lastSeenFailing } from './last-events.ts';
import type { Signal } from './signals.ts';

/** Causes that only a pod's owner, claim or PodGroup tells of. */

const ownerEvents = ({ facts }: Evidence, topic: Topic): OwnerEvent[] =>
  facts.fromOwners?.events?.filter((event) => topicOf(event.on.kind, event) === topic) ?? [];

const describe = ({ facts }: Evidence, { on }: OwnerEvent) =>
  `kubectl -n ${facts.namespace} describe ${on.kind.toLowerCase()} ${on.name}`;

/** The owner's reason for deleting a pod that had not ended by itself. It may come up to `slack` after the delete. */
function reasonForDelete(evidence: Evidence, topic: Topic, slack: number): OwnerEvent | undefined {
  const { facts, pod } = evidence;
  const deletedAt = removedAt(facts);
  const isNamed = isNamedByOwner(facts);
  if (deletedAt === undefined || !(deleted(evidence) || (isNamed && !evidence.end))) return undefined;
  const from = Math.max(pod.createdAt ?? 0, deletedAt - REASON_LEADS_BY);
  const until = deletedAt + (isNamed && topic !== 'eviction' ? Infinity : slack);
  const event = ownerEvents(evidence, topic).find(({ firstAt, at }) =>
    [firstAt, at].some((time) => from <= time && time <= until),
  );
  return event && { ...event, at: deletedAt };
}

/** Kueue evicts a Job by suspending it, and the Job's controller then deletes the pods. */
export const evictionOfOwner = (evidence: Evidence): OwnerEvent | undefined =>
  reasonForDelete(evidence, 'eviction', 5 * SECOND);

export const explainDeadline = (
  namespace: string,
  { on, reason, message }: Pick<OwnerEvent, 'on'> & Signal,
): Finding => ({
  kind: 'deadline-exceeded',
  by: `${on.kind} ${on.name}`,
  reason,
  message,
  summary: `${on.kind} ${on.name} ran past its deadline.`,
  hint: `Raise its activeDeadlineSeconds, or make the work faster: kubectl -n ${namespace} describe ${on.kind.toLowerCase()} ${on.name}`,
});

export const ownerPastDeadline: Rule = (evidence) => {
  const event = reasonForDelete(evidence, 'deadline', SECOND);
  if (!event || wasFinishedBy(evidence, event.at)) return undefined;
  return { ...explainDeadline(evidence.facts.namespace, event), at: event.at };
};

export const ownerGaveUp: Rule = (evidence) => {
  const { facts, pod, main } = evidence;
  const culprit = facts.fromOwners?.culprit;
  const isPeer = culprit && culprit.uid !== facts.uid && culprit.at <= (removedAt(facts) ?? 0);
  // Otherwise a failure that follows the delete may be its effect.
  const event = reasonForDelete(evidence, 'failure', isPeer ? Infinity : 0);
  if (!event) return undefined;
  const { on, reason, message, at } = event;
  const owner = `${on.kind} ${on.name}`;

  // Under OnFailure a Job counts restarts, and deletes the pod that has used them up.
  const crash = facts.memory.runs.findLast(
    (run) =>
      run.container === main?.name &&
      !endedWell(run) &&
      (run.finishedAt ?? 0) < at + Number(!looksKilled(run)),
  );
  if (main && crash && pod.restartPolicy === 'OnFailure' && !isPeer) {
    const last = explainExit(evidence, main, crash);
    return { ...last, at, summary: `${last.summary} ${owner} then gave up.` };
  }
  // With no snapshot of it, its Events may still show that it was the one that kept failing.
  if (culprit?.uid === facts.uid || (!isPeer && lastSeenFailing(evidence)?.kind === 'exit-error'))
    return undefined;

  const finding = { kind: 'peer-failed', by: owner, reason, message, at } as const;
  return isPeer
    ? {
        ...finding,
        ...blaming(facts.namespace, culprit),
        summary: `Removed by ${owner} because of pod ${culprit.name}: ${lowerFirst(culprit.summary)}`,
      }
    : {
        ...finding,
        summary: sentence(`Removed by ${owner} because another of its pods failed`, message),
        hint: `Find the pod that failed first: ${describe(evidence, event)}`,
      };
};

/** A peer's failure breaks the connections of a gang at once, or after a collective's timeout. */
const FOLLOWS_PEER_WITHIN = { atOnce: 2 * MINUTE, byTimeout: 35 * MINUTE };

/** A gang falls with its first member, so a plain exit or delete that soon follows another's end is put down to that one. */
export function withFirstOfGang(evidence: Evidence, finding: Finding): Finding {
  const { facts, pod } = evidence;
  const culprit = facts.fromOwners?.culprit;
  const gang = gangOf(facts.namespace, pod);
  const isPlain =
    finding.kind === 'deleted' || (finding.kind === 'exit-error' && finding.retryable === undefined);
  if (!gang || !culprit || culprit.uid === facts.uid || !isPlain || finding.at === undefined) return finding;
  const lag = finding.at - culprit.at;
  const within = FOLLOWS_PEER_WITHIN[facts.fromLog?.signal === 'peer-lost' ? 'byTimeout' : 'atOnce'];
  // Of two that ended alike in the same second, neither is known to be the first.
  const isAlike =
    culprit.kind === finding.kind && (!culprit.killed || looksKilled({ code: finding.exitCode }));
  if (lag < 0 || lag > within || (lag === 0 && isAlike) || culprit.at < (pod.createdAt ?? 0)) return finding;
  return {
    ...finding,
    ...blaming(facts.namespace, culprit),
    summary: `${finding.kind === 'deleted' ? 'Removed' : 'Failed'} after pod ${culprit.name} of its gang: ${lowerFirst(culprit.summary)}`,
  };
}

const blaming = (namespace: string, { name, uid, kind, retryable }: Culprit) => ({
  kind: 'peer-failed' as const,
  peer: { name, uid, kind },
  retryable,
  hint: `The fault is not this pod's. See: podvigil explain ${namespace}/${name}`,
});

export const notAdmitted: Rule = ({ facts, pod }) => {
  const workload = facts.fromOwners?.workload;
  return workload && pod.gates.includes('kueue.x-k8s.io/admission')
    ? explainAdmission(facts.namespace, workload)
    : undefined;
};

/** A claim may be older than its pod, and its provisioner tries again every five minutes. */
const CLAIM_EVENT_LASTS = 10 * MINUTE;

export const claimFailing: Rule = (evidence) => {
  const { pod } = evidence;
  const event = ownerEvents(evidence, 'claim').findLast(
    ({ at }) => at > (pod.createdAt ?? 0) - CLAIM_EVENT_LASTS,
  );
  const schedulerSays = conditionOf(pod, 'PodScheduled')?.message;
  if (!event || pod.node || (schedulerSays && !/volume|claim/i.test(schedulerSays))) return undefined;
  return {
    kind: 'volume',
    by: event.reporter,
    reason: event.reason,
    message: event.message,
    summary: sentence(`Its claim ${event.on.name} has no volume`, event.message),
    hint: `Check the claim's storage class and its provisioner: ${describe(evidence, event)}`,
  };
};

export const gangUnschedulable: Rule = (evidence) => {
  const event = ownerEvents(evidence, 'gang').at(-1);
  const { pod } = evidence;
  // What the scheduler says on the pod itself is more exact.
  if (!event || pod.node || conditionOf(pod, 'PodScheduled')?.message || event.at < (pod.createdAt ?? 0))
    return undefined;
  return {
    kind: 'unschedulable',
    by: event.reporter,
    reason: event.reason,
    message: event.message,
    summary: sentence(`Its pod group ${event.on.name} cannot be placed as a whole`, event.message),
    hint: `The gang starts only when all its members fit at once, and its queue has room: ${describe(evidence, event)}`,
  };
};

const REFUSALS: { says: RegExp; hint: string; mayClear?: true }[] = [
  {
    says: /follower pod node selector|leader pod not yet scheduled|expected 1 leader pod/,
    hint: "JobSet creates a Job's other pods only once its leader, the pod with index 0, has a node. See why that has none: kubectl -n NAMESPACE get pods -l batch.kubernetes.io/job-completion-index=0",
    mayClear: true,
  },
  // Before the rest, since a policy's own words may be anything.
  {
    says: /admission webhook|ValidatingAdmissionPolicy/,
    hint: "Change the pod template to satisfy that policy, or ask the policy's owner.",
  },
  {
    says: /exceeded quota/,
    hint: 'It starts when the quota has room. Ask for less, or raise the quota: kubectl -n NAMESPACE describe resourcequota',
    mayClear: true,
  },
  {
    says: /failed calling webhook|Internal error|timeout|status unknown for quota/i,
    hint: 'The API server or an admission webhook is not answering. The owner will try again.',
    mayClear: true,
  },
  {
    says: /failed quota/,
    hint: 'The quota requires every container to state these requests and limits. Add them, or a LimitRange with defaults.',
  },
  {
    says: /violates PodSecurity/,
    hint: "Make the pod's securityContext meet the namespace's Pod Security level.",
  },
  {
    says: /serviceaccount|PriorityClass|RuntimeClass/i,
    hint: 'Create what it names, or fix the name in the pod template.',
  },
  {
    says: /(maximum|minimum) \S+ usage per|limit to request ratio/,
    hint: "Keep its requests and limits within the namespace's range: kubectl -n NAMESPACE describe limitrange",
  },
];

export function explainRefusal(namespace: string, { on, reason, message, reporter }: OwnerEvent): Finding {
  const refusal = REFUSALS.find(({ says }) => says.test(message));
  // The name of the pod is made up anew for each attempt.
  const detail = message.replace(/^.*?(Error creating|failed error): (pods "[^"]*" is forbidden: )?/s, '');
  return {
    kind: 'not-created',
    by: reporter,
    reason,
    message,
    clears: refusal?.mayClear ? undefined : 'seldom',
    summary: sentence(`${on.kind} ${on.name} cannot create its pod`, detail),
    hint:
      refusal?.hint.replace('NAMESPACE', namespace) ??
      `Fix the pod template: kubectl -n ${namespace} describe ${on.kind.toLowerCase()} ${on.name}`,
  };
}

export const notCreated: Rule = (evidence) => {
  const { facts, pod } = evidence;
  if (!facts.placeholder) return undefined;
  const [event, workload] = [ownerEvents(evidence, 'refusal').at(-1), facts.fromOwners?.workload];
  const finding = event
    ? explainRefusal(facts.namespace, event)
    : workload && explainAdmission(facts.namespace, workload);
  return finding && { ...finding, kind: 'not-created', at: pod.createdAt };
};
