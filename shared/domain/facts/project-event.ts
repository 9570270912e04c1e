import { isObject, type Json, object, objects, time } from '../../lib/json.ts';
import { latest, SECOND } from '../../lib/time.ts';
import { type Patterns, patternsIn } from '../secrets/mask.ts';
import type { Pool } from '../settings/types.ts';
import type { KubeEvent } from '../snapshots/types.ts';
import { noticeIn } from './notices.ts';
import { message, whole, word } from './project-common.ts';

/** The kubelet's reasons for refusing a pod. */
export const REJECTION =
  /^(OutOf.+|NodeAffinity|NodePorts|NodeName|NodeShutdown|TaintToleration|UnexpectedAdmissionError|TopologyAffinityError|SMTAlignmentError|SysctlForbidden|AppArmor|InvalidNodeInfo|PodOSNotSupported|PodOSSelectorNodeLabelDoesNotMatch)$/;

/** Most are of type Normal, so the type is never looked at. */
const ENDINGS = new Set([
  'Preempted',
  'Preempting',
  'Evicted',
  'Evict',
  'EvictedByVPA',
  'DeadlineExceeded',
  'TaintManagerEviction',
  'Stopped',
  'ScaleDown',
  'ScaleDownFailed',
  'Disrupted',
  'PodEviction',
  'NodeNotReady',
  'FailedPostStartHook',
]);
const POD_REASONS = new Set([
  'Killing',
  'Unhealthy',
  'Pulling',
  'Pulled',
  'Failed',
  'FailedScheduling',
  'FailedMount',
  'FailedMapVolume',
  'FailedAttachVolume',
  'FailedCreatePodSandBox',
  'FailedCreatePodContainer',
  'FailedPrepareDynamicResources',
  'FailedKillPod',
  'NetworkNotReady',
  // Why it has no node, and whether one is coming
  'FailedBinding',
  'FailedResourceClaimCreation',
  'Unschedulable',
  'PodUnschedulable',
  'TaskRejected',
  'ApplicationFailed',
  'TriggeredScaleUp',
  'NotTriggerScaleUp',
  'FailedScaleUp',
  'Nominated',
]);
const ROUTINE = new Set([
  'Scheduled',
  'Scheduling',
  'GangScheduling',
  'SuccessfulAttachVolume',
  'FailedToRetrieveImagePullSecret',
  'Started',
  'BackOff',
  'InspectFailed',
  'ErrImageNeverPull',
]);

const NODE_REASONS = new Set([
  'NodeNotReady',
  'NodeReady',
  'RemovingNode',
  'DeletingNode',
  'Rebooted',
  'Shutdown',
]);

/** The descheduler's reason is the name of a strategy, so only its message marks it. */
export const isDescheduling = ({ message }: KubeEvent): boolean =>
  /^pod evict(ed|ion) .{0,300}by sigs\.k8s\.io\/descheduler(?! failed)/.test(message);

/** YuniKorn gives one reason to all that its core says. */
export const isYuniKornPreemption = ({ reason, message }: KubeEvent): boolean =>
  reason === 'Informational' && message.startsWith('Preempted by');

const isYuniKornObjection = ({ reason, message }: KubeEvent) =>
  reason === 'Informational' && /^(Unschedulable r|R)equest '/.test(message);

/** It may be all that is left to say why a pod ended. */
export const tellsOfEnding = (event: KubeEvent): boolean =>
  ENDINGS.has(event.reason) ||
  REJECTION.test(event.reason) ||
  isDescheduling(event) ||
  isYuniKornPreemption(event) ||
  noticeIn(event)?.doomed === true;

/**
 * Healthy pods have it, or the pod's status says as much. So it is not worth a write for a pod that is watched, and
 * is read only from a file, or of a pod that was never seen. `Pulled` is also said of an image that was there already.
 */
export const isRoutine = ({ reason, message }: KubeEvent): boolean =>
  ROUTINE.has(reason) || (reason === 'Pulled' && !message.startsWith('Successfully'));

export interface ProjectedEvent {
  about: { kind: 'Pod' | 'Node'; namespace: string; name: string; uid?: string };
  event: KubeEvent;
}

/** By the API server's clock. An Event's own times are its reporter's, whose clock may be ahead. */
function lastWrittenAt(raw: Json): number | undefined {
  const { creationTimestamp, managedFields } = object(raw.metadata);
  const isRepeated = isObject(raw.series) || (whole(raw.count ?? raw.deprecatedCount) ?? 1) > 1;
  return isRepeated
    ? latest(...objects(managedFields).map((entry) => time(entry.time)))
    : time(creationTimestamp);
}

/** Reads either Events API. Undefined for an Event about something other than a pod or a node. */
export function projectEvent(raw: Json, pools: readonly Pool[]): ProjectedEvent | undefined {
  const subject = object(raw.involvedObject ?? raw.regarding);
  const { kind } = subject;
  const name = word(subject.name);
  if ((kind !== 'Pod' && kind !== 'Node') || !name) return undefined;
  const namespace = word(subject.namespace) ?? word(object(raw.metadata).namespace) ?? 'default';
  const event = projectEventBody(raw, kind === 'Pod' ? patternsIn(pools, namespace) : []);
  return { about: { kind, namespace, name, uid: word(subject.uid) }, event };
}

/** What an Event says, whatever it is about. */
export function projectEventBody(raw: Json, patterns: Patterns): KubeEvent {
  const subject = object(raw.involvedObject ?? raw.regarding);

  const metadata = object(raw.metadata);
  const source = object(raw.source ?? raw.deprecatedSource);
  const related = object(raw.related);
  const reason = word(raw.reason) ?? '';
  const text = message(raw.message ?? raw.note, patterns) ?? '';
  const began = time(raw.eventTime) ?? time(metadata.creationTimestamp);
  const firstAt = time(raw.firstTimestamp ?? raw.deprecatedFirstTimestamp) ?? began;
  const claimedAt =
    time(object(raw.series).lastObservedTime) ??
    time(raw.lastTimestamp ?? raw.deprecatedLastTimestamp) ??
    began ??
    firstAt ??
    0;
  const writtenAt = lastWrittenAt(raw) ?? Infinity;
  const at = claimedAt < writtenAt + SECOND ? claimedAt : writtenAt;
  return {
    id: word(metadata.name) ?? `${reason} ${text}`,
    reason,
    message: text,
    firstAt: Math.min(firstAt ?? at, at),
    at,
    container:
      word(subject.fieldPath)?.match(/\{(.+)\}/)?.[1] ??
      text.match(
        /^(?:(?:Stopping|Started|Back-off restarting failed) container:?|Container(?! started$)) ([a-z0-9-]+)(?: failed| resize| definition| in pod|$)/,
      )?.[1],
    node:
      word(source.host) ??
      text.match(/^(?:Successfully assigned \S+ to(?: node)?|Preempted by .* on node) (\S+)/)?.[1],
    reporter: word(raw.reportingComponent) ?? word(raw.reportingController) ?? word(source.component),
    related: word(related.name) && `${word(related.namespace) ?? 'default'}/${word(related.name)}`,
  };
}

/** Whether any rule reads it. */
export const isEvidence = ({ about, event }: ProjectedEvent): boolean =>
  about.kind === 'Node'
    ? NODE_REASONS.has(event.reason) || noticeIn(event) !== undefined
    : POD_REASONS.has(event.reason) ||
      tellsOfEnding(event) ||
      isRoutine(event) ||
      isYuniKornObjection(event) ||
      event.owner !== undefined;
