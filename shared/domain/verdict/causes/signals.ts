import { MINUTE, SECOND } from '../../../lib/time.ts';
import { looksKilled } from '../../facts/containers.ts';
import type { KubeEvent } from '../../snapshots/types.ts';
import { type Evidence, wasSeenEndingAlone } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';

/** Finds the signs of a disruption, and passes over those that came too early or too late to be the cause. */

export interface Signal {
  reason?: string;
  message?: string;
  at?: number;
}

/** The kubelet stamps its word after the kill, and clocks differ. */
function isInTime({ end }: Evidence, at: number | undefined, slack: number): boolean {
  const finishedAt = end?.exit?.finishedAt;
  return at === undefined || finishedAt === undefined || at <= finishedAt + slack;
}

const slackFor = ({ end }: Evidence) => (end?.exit && looksKilled(end.exit) ? MINUTE : 5 * SECOND);

/** A disruption condition set by a controller. */
export function conditionSignal(
  evidence: Evidence,
  test: (type: string, reason: string) => boolean,
): Signal | undefined {
  const condition = evidence.disruptions.find(({ type, reason }) => test(type, reason ?? ''));
  return condition && !wasSeenEndingAlone(evidence) && isInTime(evidence, condition.at, slackFor(evidence))
    ? condition
    : undefined;
}

export function eventSignal(evidence: Evidence, test: (event: KubeEvent) => boolean): KubeEvent | undefined {
  const { facts, end, pod } = evidence;
  const struck = facts.memory.deletion?.requestedAt ?? end?.exit?.finishedAt ?? 0;
  const isRecent = ({ at }: KubeEvent) => at >= struck - pod.graceMs - 10 * MINUTE;
  const event = lastEvent(
    facts.events,
    (each) => test(each) && isRecent(each) && isInTime(evidence, each.firstAt, slackFor(evidence)),
  );
  return event && { ...event, at: event.firstAt };
}

/** A controller ends a pod by deleting it. So its Event does not explain an end that came with no delete. */
export function controllerSignal(
  evidence: Evidence,
  test: (event: KubeEvent) => boolean,
): KubeEvent | undefined {
  if (!wasSeenEndingAlone(evidence)) return eventSignal(evidence, test);
  const { end, pod } = evidence;
  const exit = end?.exit;
  // An excerpt may have lost its deletionTimestamp; a kill straight after the Event still shows the link.
  if (!exit || !looksKilled(exit)) return undefined;
  return eventSignal(
    evidence,
    (event) => test(event) && event.at >= (exit.finishedAt ?? 0) - pod.graceMs - MINUTE,
  );
}

/** What the kubelet itself did, wherever it said so: the pod's status, its condition, or only an Event. */
export function kubeletSignal(evidence: Evidence, reasons: string[], message: RegExp): Signal | undefined {
  const { pod, disruptions } = evidence;
  const condition = disruptions.find(
    (each) => each.reason === 'TerminationByKubelet' && message.test(each.message ?? ''),
  );
  const event = eventSignal(evidence, (each) => reasons.includes(each.reason) && message.test(each.message));
  const stated = reasons.includes(pod.reason ?? '');
  const signal = stated
    ? { reason: pod.reason, message: pod.message, at: event?.at ?? condition?.at }
    : (event ?? condition);
  return signal && isInTime(evidence, signal.at, MINUTE) ? signal : undefined;
}

export const signalFields = ({ reason, message, at }: Signal): Signal => ({ reason, message, at });
