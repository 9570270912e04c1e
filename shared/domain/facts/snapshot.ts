import { latest } from '../../lib/time.ts';
import type { Condition, Container, PodSnapshot } from './types.ts';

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

/** The node's controller, unlike the kubelet, marks a pod not Ready with no reason and leaves its containers ready. */
export function isMarkedUnreachable(pod: PodSnapshot): boolean {
  const ready = conditionOf(pod, 'Ready');
  const apps = pod.containers.filter(({ role }) => role === 'app');
  return ready?.holds === false && !ready.reason && apps.length > 0 && apps.every((app) => app.ready);
}

/** The snapshot was taken no earlier than this. */
export const lastDateIn = (pod: PodSnapshot): number | undefined =>
  latest(
    pod.createdAt,
    pod.startedAt,
    pod.deletion?.requestedAt,
    ...pod.conditions.map(({ at }) => at),
    ...pod.containers.flatMap(({ running, exit, lastExit }) => [
      running?.since,
      exit?.finishedAt,
      lastExit?.finishedAt,
    ]),
  );

const withMessage = (reason: string, message: string | undefined) =>
  message ? `${reason} (${message})` : reason;

const isBlocked = ({ waiting }: Container) =>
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
