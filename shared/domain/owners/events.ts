import type { Json } from '../../lib/json.ts';
import { object } from '../../lib/json.ts';
import { word } from '../facts/project-common.ts';
import type { ProjectedEvent } from '../facts/project-event.ts';
import { projectEvent, projectEventBody } from '../facts/project-event.ts';
import { podRefOf } from '../facts/project-pod.ts';
import { patternsIn } from '../secrets/mask.ts';
import type { Pool } from '../settings/types.ts';
import type { OwnerFacts, OwnerRef, OwnerSnapshot } from '../snapshots/owners.ts';
import type { KubeEvent } from '../snapshots/types.ts';
import { keepsReplicas, ownerRef } from './links.ts';

/** What the Events of an owner, a claim or a PodGroup can tell. Add a row for another controller's words. */

export type Topic = 'refusal' | 'eviction' | 'deadline' | 'failure' | 'claim' | 'gang';

const TOPICS: { topic: Topic; kind?: RegExp; reason: RegExp; message?: RegExp }[] = [
  {
    topic: 'claim',
    kind: /^PersistentVolumeClaim$/,
    reason: /^(ProvisioningFailed|FailedBinding|VolumeMismatch)$/,
  },
  { topic: 'gang', kind: /^PodGroup$/, reason: /^Unschedulable$/ },
  // A CronJob's is about a Job, and a name that is still taken is soon free.
  {
    topic: 'refusal',
    kind: /^(?!CronJob$)/,
    reason: /^FailedCreate(Pod)?$/,
    message: /^(?!.*already exists)/s,
  },
  { topic: 'eviction', reason: /^EvictedDueTo/ },
  { topic: 'eviction', reason: /^Stopped$/, message: /kueue|workload|PodsReady|queue/i },
  {
    topic: 'deadline',
    reason: /^DeadlineExceeded$|Job(Failed|Restarting)$/,
    message: /longer than specified deadline/,
  },
  // The Job controller, Kubeflow's operators, and JobSet.
  {
    topic: 'failure',
    reason:
      /^(BackoffLimitExceeded|PodFailurePolicy|FailedIndexes|MaxFailedIndexesExceeded)$|Job(Failed|Restarting)$/,
  },
  {
    topic: 'failure',
    kind: /^JobSet$/,
    reason: /^(FailedJobs|ReachedMaxRestarts|\w+FailurePolicyAction\w*)$/,
  },
];

export const topicOf = (kind: string, { reason, message, reporter = '' }: KubeEvent): Topic | undefined =>
  TOPICS.find(
    (row) =>
      row.reason.test(reason) &&
      (row.kind?.test(kind) ?? true) &&
      (row.message?.test(message + reporter) ?? true),
  )?.topic;

export const eventsAbout = ({ kind, events }: OwnerFacts, topic: Topic): KubeEvent[] =>
  events.filter((event) => topicOf(kind, event) === topic);

export const hasGivenUp = (owner: OwnerFacts): boolean => eventsAbout(owner, 'failure').length > 0;

export function subjectOf(raw: Json): OwnerRef | undefined {
  const subject = object(raw.involvedObject ?? raw.regarding);
  const [kind, name] = [word(subject.kind), word(subject.name)];
  if (!kind || !name || /^(Pod|Node|Workload)$/.test(kind)) return undefined;
  return ownerRef(word(subject.namespace) ?? podRefOf(raw).namespace, kind, name, word(subject.uid));
}

/** Undefined unless the Event is about an owner, and a rule reads it. */
export function projectOwnerEvent(
  raw: Json,
  pools: readonly Pool[],
): { owner: OwnerRef; event: KubeEvent } | undefined {
  const owner = subjectOf(raw);
  const event = owner && projectEventBody(raw, patternsIn(pools, owner.namespace));
  return owner && event && topicOf(owner.kind, event) ? { owner, event } : undefined;
}

/** What an Event says of a pod or a node, whichever object it is on. */
export const attributeEvent = (raw: Json, pools: readonly Pool[]): ProjectedEvent | undefined =>
  projectEvent(raw, pools) ?? projectRemoval(raw, pools);

/** An owner's word that it deleted a pod, as an Event of that pod. */
function projectRemoval(raw: Json, pools: readonly Pool[]): ProjectedEvent | undefined {
  const owner = /^SuccessfulDelete/.test(word(raw.reason) ?? '') ? subjectOf(raw) : undefined;
  if (!owner || keepsReplicas(owner.kind)) return undefined;
  const event = projectEventBody(raw, patternsIn(pools, owner.namespace));
  const name = event.message.match(/Deleted pod: (\S+)$/)?.[1];
  return name
    ? {
        about: { kind: 'Pod', namespace: owner.namespace, name },
        event: { ...event, firstAt: event.at, owner: owner.id },
      }
    : undefined;
}

/** A condition comes before its Event, and needs no Event at all. Kueue takes its own back when it admits again. */
export function conditionEvents({ conditions }: OwnerSnapshot): KubeEvent[] {
  return conditions.flatMap(({ type, holds, reason = '', message = '', at }) =>
    holds && at && /^(Evicted|Failed|FailureTarget)$/.test(type)
      ? {
          id: `${type} ${at}`,
          reason: type === 'Evicted' ? `EvictedDueTo${reason}` : reason,
          message,
          firstAt: at,
          at,
        }
      : [],
  );
}

/** Oldest first. */
export const refusalsSinceLastPod = (owner: OwnerFacts): KubeEvent[] =>
  eventsAbout(owner, 'refusal').filter(({ at }) => at > (owner.newestPod?.createdAt ?? 0));

/** None if the owner no longer wants a pod. */
export function standingRefusals(owner: OwnerFacts): KubeEvent[] {
  const { snapshot, gone } = owner.objects.Job ?? {};
  if (
    gone ||
    owner.objects.EphemeralRunner?.gone ||
    snapshot?.deleting ||
    snapshot?.suspended ||
    snapshot?.conditions.length
  )
    return [];
  return refusalsSinceLastPod(owner);
}
