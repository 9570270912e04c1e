import { isObject, type Json, object, objects, time } from '../../lib/json.ts';
import { latest, SECOND } from '../../lib/time.ts';
import { message, whole, word } from './project-common.ts';
import type { KubeEvent } from './types.ts';

/** The kubelet's reasons for refusing a pod. */
export const REJECTION =
  /^(OutOf.+|NodeAffinity|NodePorts|NodeName|NodeShutdown|TaintToleration|UnexpectedAdmissionError|TopologyAffinityError|SMTAlignmentError|SysctlForbidden|AppArmor|InvalidNodeInfo|PodOSNotSupported|PodOSSelectorNodeLabelDoesNotMatch)$/;

/** Most are of type Normal, so the type is never looked at. */
const ENDINGS = new Set([
  'Preempted',
  'Preempting',
  'Evicted',
  'Evict',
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
  'Scheduled',
  'Killing',
  'Unhealthy',
  'Pulling',
  'Failed',
  'FailedScheduling',
  'FailedMount',
  'FailedMapVolume',
  'FailedAttachVolume',
  'FailedCreatePodSandBox',
  'NetworkNotReady',
]);

/** Notices that a machine is being taken away, from Karpenter, AWS's termination handler and AKS. */
export const INTERRUPTIONS = [
  'SpotInterrupted',
  'SpotInterruption',
  'ASGLifecycle',
  'SQSTermination',
  'StateChange',
  'InstanceStopping',
  'InstanceTerminating',
  'CapacityReservationInstanceInterrupted',
  'TerminatingOnInterruption',
  'ScheduledEvent',
  'PreemptScheduled',
];
const NODE_REASONS = new Set([
  'NodeNotReady',
  'NodeReady',
  'RemovingNode',
  'DeletingNode',
  'Rebooted',
  'Shutdown',
  ...INTERRUPTIONS,
]);

/** It may be all that is left to say why a pod ended. */
export const tellsOfEnding = ({ reason }: KubeEvent): boolean =>
  ENDINGS.has(reason) || REJECTION.test(reason);

/** `Pulled` is also said of every image that was there already, which tells nothing. */
const endsPull = ({ reason, message }: KubeEvent) =>
  reason === 'Pulled' && message.startsWith('Successfully');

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
export function projectEvent(raw: Json): ProjectedEvent | undefined {
  const subject = object(raw.involvedObject ?? raw.regarding);
  const { kind } = subject;
  const name = word(subject.name);
  if ((kind !== 'Pod' && kind !== 'Node') || !name) return undefined;
  const namespace = word(subject.namespace) ?? word(object(raw.metadata).namespace) ?? 'default';
  return { about: { kind, namespace, name, uid: word(subject.uid) }, event: projectEventBody(raw) };
}

/** What an Event says, whatever it is about. */
export function projectEventBody(raw: Json): KubeEvent {
  const subject = object(raw.involvedObject ?? raw.regarding);

  const metadata = object(raw.metadata);
  const source = object(raw.source ?? raw.deprecatedSource);
  const related = object(raw.related);
  const reason = word(raw.reason) ?? '';
  const text = message(raw.message ?? raw.note) ?? '';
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
      text.match(/^(?:Stopping container|Container) ([a-z0-9-]+)(?: failed|$)/)?.[1],
    node:
      word(source.host) ?? text.match(/^(?:Successfully assigned \S+ to|Preempted by .* on node) (\S+)/)?.[1],
    reporter: word(raw.reportingComponent) ?? word(raw.reportingController) ?? word(source.component),
    related: word(related.name) && `${word(related.namespace) ?? 'default'}/${word(related.name)}`,
  };
}

/** Whether any rule reads it. */
export const isEvidence = ({ about, event }: ProjectedEvent): boolean =>
  about.kind === 'Node'
    ? NODE_REASONS.has(event.reason)
    : POD_REASONS.has(event.reason) || tellsOfEnding(event) || endsPull(event) || event.owner !== undefined;
