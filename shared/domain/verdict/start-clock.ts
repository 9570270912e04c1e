import { earliest, latest, SECOND } from '../../lib/time.ts';
import { conditionOf, isReadyButForFinished } from '../snapshots/snapshot.ts';
import { type Evidence, eventOf } from './evidence.ts';

/** When the pod was first free to start. Kubernetes does not record when a gate was lifted. */
export function startedWaitingAt(evidence: Evidence): number {
  const { pod, facts, now } = evidence;
  const { wasGated, ungatedSeenAt } = facts.memory;
  const scheduled = conditionOf(pod, 'PodScheduled');
  const knownFreeAt = earliest(
    ungatedSeenAt,
    scheduled?.holds ? scheduled.at : undefined,
    eventOf(evidence, 'FailedScheduling')?.firstAt,
  );
  // A pod first seen long after it was made may have spent that time behind a gate.
  const mayHaveBeenGated = wasGated || scheduled?.holds || 'kueue.x-k8s.io/managed' in pod.labels;
  return latest(pod.createdAt, mayHaveBeenGated ? knownFreeAt : undefined) ?? knownFreeAt ?? now;
}

/** Ready is born False with the pod, so a later change to False shows that it had been True. */
export function hasBeenReady({ facts, ready, pod, main }: Evidence): boolean {
  if (facts.memory.wasReady || isReadyButForFinished(pod)) return true;
  const firstRun = earliest(main?.running?.since, main?.exit?.startedAt, main?.lastExit?.startedAt);
  if (ready?.at === undefined) return false;
  return (
    ready.at > (firstRun ?? Infinity) ||
    ((main?.restarts ?? 0) > 0 && ready.at > (pod.startedAt ?? Infinity) + 5 * SECOND)
  );
}
