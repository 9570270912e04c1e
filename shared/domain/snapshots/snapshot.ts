import { latest, liesAhead } from '../../lib/time.ts';
import type { Condition, Container, Exit, PodSnapshot } from './types.ts';

/** Questions that one snapshot answers by itself. */

export const conditionOf = (pod: PodSnapshot, type: string): Condition | undefined =>
  pod.conditions.find((condition) => condition.type === type);

export const isTerminal = (pod: PodSnapshot): boolean => pod.phase === 'Failed' || pod.phase === 'Succeeded';

export const hasNoGraceLeft = ({ deletion }: PodSnapshot): boolean =>
  deletion !== undefined && deletion.requestedAt === deletion.deadline;

export const isDisruption = ({ type, holds }: Condition): boolean =>
  holds && (type === 'DisruptionTarget' || type === 'TerminationTarget' || type === 'TerminatedByKueue');

export const isDisturbed = (pod: PodSnapshot): boolean =>
  pod.deletion !== undefined || pod.conditions.some(isDisruption);

/** It is going, or a container that matters has ended or crashed. */
export const showsDeath = (pod: PodSnapshot): boolean =>
  isTerminal(pod) ||
  isDisturbed(pod) ||
  pod.containers.some(({ role, exit, lastExit }) => lastExit ?? (role !== 'init' && exit));

/** The node's controller, unlike the kubelet, marks a pod not Ready with no reason and leaves its containers ready. */
export function isMarkedUnreachable(pod: PodSnapshot): boolean {
  const ready = conditionOf(pod, 'Ready');
  const apps = pod.containers.filter(({ role }) => role === 'app');
  return ready?.holds === false && !ready.reason && apps.length > 0 && apps.every((app) => app.ready);
}

/** Ready needs all containers to run at once. This pod is at work, and only those that have done their part are missing. */
export function isReadyButForFinished({ containers }: PodSnapshot): boolean {
  const counted = containers.filter(({ role }) => role !== 'init');
  const isDone = ({ exit }: Container) => exit?.code === 0;
  return (
    counted.some(isDone) &&
    counted.some(({ role, running }) => role === 'app' && running) &&
    counted.every((each) => each.ready || isDone(each))
  );
}

/** The kubelet's reason for the exits of a restart in place. They have no times. */
export const RESTARTED_IN_PLACE = 'RestartingAllContainers';

/** The number of a container's latest run that has ended. */
export const lastRunNumber = ({ restarts, waiting, exit, lastExit }: Container): number =>
  // While a container waits to restart its count has not gone up yet, unless the whole pod restarts.
  exit || (waiting && lastExit?.reason !== RESTARTED_IN_PLACE) ? restarts : restarts - 1;

/** The snapshot was taken no earlier than this. */
export function lastDateIn(pod: PodSnapshot): number | undefined {
  let last = latest(pod.createdAt, pod.startedAt, pod.deletion?.requestedAt);
  for (const { at } of pod.conditions) last = latest(last, at);
  for (const { running, exit, lastExit } of pod.containers)
    last = latest(last, running?.since, exit?.finishedAt, lastExit?.finishedAt);
  return last;
}

/** A node's clock may be ahead. What a snapshot shows had happened by the time that it was seen. */
export function asSeenAt(pod: PodSnapshot, seenAt: number): PodSnapshot {
  if (!liesAhead(lastDateIn(pod) ?? 0, seenAt)) return pod;
  const past = (time: number | undefined) => time && Math.min(time, seenAt);
  const ended = (exit: Exit | undefined) =>
    exit && { ...exit, startedAt: past(exit.startedAt), finishedAt: past(exit.finishedAt) };
  return {
    ...pod,
    startedAt: past(pod.startedAt),
    conditions: pod.conditions.map((condition) => ({ ...condition, at: past(condition.at) })),
    containers: pod.containers.map((container) => ({
      ...container,
      running: container.running && { since: past(container.running.since) },
      exit: ended(container.exit),
      lastExit: ended(container.lastExit),
    })),
  };
}

const withMessage = (reason: string, message: string | undefined) =>
  message ? `${reason} (${message})` : reason;

export const isBlocked = ({ waiting }: Container) =>
  waiting?.reason !== undefined &&
  waiting.reason !== 'ContainerCreating' &&
  waiting.reason !== 'PodInitializing';

/** How far a living pod has come, in Kubernetes' own words. Undefined once it is ending or out of reach. */
export function progressOf(pod: PodSnapshot): string | undefined {
  const ready = conditionOf(pod, 'Ready');
  if (isTerminal(pod) || ready?.reason === 'PodFailed' || ready?.reason === 'PodCompleted') return undefined;
  if (ready?.holds) return 'Ready';
  if (isMarkedUnreachable(pod)) return undefined;
  const blocked = pod.containers.find(isBlocked)?.waiting;
  if (blocked?.reason) return withMessage(blocked.reason, blocked.message);
  const unmet = [conditionOf(pod, 'PodScheduled'), conditionOf(pod, 'Initialized'), ready].find(
    (step) => step && !step.holds && step.reason,
  );
  return unmet?.reason ? withMessage(unmet.reason, unmet.message) : (pod.phase ?? 'Pending');
}
