import { iso, SECOND } from '../../../lib/time.ts';
import { looksKilled, wouldRestart } from '../../facts/containers.ts';
import type { Ending } from '../../runners/runner.ts';
import { type Evidence, eventOf, eventsOn, wasSeenEndingAlone } from '../evidence.ts';
import { describeNode, type Rule, sentence } from './finding.ts';

/** A plain delete: a rollout, a scale-down, `kubectl delete`. */
export const deleted: Rule = (evidence) => {
  const { facts, pod, goneAt, end } = evidence;
  const { deletion } = facts.memory;
  const requestedAt = deletion?.requestedAt ?? (facts.tombstone?.witnessed ? goneAt : undefined);
  if (requestedAt === undefined || hadEndedBy(evidence, requestedAt)) return undefined;

  const finding = { kind: 'deleted', at: requestedAt } as const;
  if (goneAt !== undefined) {
    const forced = evidence.main?.running && pod.node;
    return {
      ...finding,
      summary: 'Deleted.',
      hint: forced
        ? 'It was removed without waiting for the kubelet, so its process may have lived on.'
        : undefined,
    };
  }
  const failure = eventOf(evidence, 'FailedKillPod');
  if (failure && failure.at >= requestedAt && (!end || pod.finalizers.length === 0))
    return {
      ...finding,
      summary: sentence(
        'Being deleted, but the kubelet failed to stop it',
        failure.message.replace(/^error killing pod: /, ''),
      ),
      hint: `The kubelet will try again. If it lasts, see its node: ${describeNode(evidence)}`,
    };
  if (!end)
    return {
      ...finding,
      summary: `Being deleted; its grace period ends at ${iso(deletion?.deadline ?? requestedAt)}.`,
      hint: pod.node
        ? `Send it no new work. If it outlasts that time, suspect its node: ${describeNode(evidence)}`
        : heldBy(pod.finalizers),
    };
  return { ...finding, summary: 'Deleted; it has stopped.', hint: heldBy(pod.finalizers) };
};

const heldBy = (finalizers: string[]) =>
  finalizers.length > 0
    ? `It stays until the owner of the finalizer ${finalizers.join(', ')} lets it go.`
    : undefined;

/** An end within the same second is put down to the delete. */
function hadEndedBy(evidence: Evidence, requestedAt: number): boolean {
  if (wasSeenEndingAlone(evidence)) return true;
  const { container, exit } = evidence.end ?? {};
  if (
    !container ||
    !exit?.finishedAt ||
    exit.finishedAt >= requestedAt ||
    wouldRestart(evidence.pod, container, exit)
  )
    return false;
  if (requestedAt !== evidence.facts.memory.deletion?.deadline) return true;

  // With grace 0 this may be the kubelet's closing delete, which hides when the first one came.
  const { finishedAt } = exit;
  const events = eventsOn(evidence, container);
  const toldToStop = events.some(
    ({ reason, message, at }) => reason === 'Killing' && message.startsWith('Stopping') && at <= finishedAt,
  );
  return !((toldToStop || looksKilled(exit)) && requestedAt - finishedAt <= 10 * SECOND);
}

/** What its tool makes of a plain delete. Undefined if that says nothing of the job. */
export function readPlainDelete({ facts, pod, runner, goneAt = 0 }: Evidence): Ending | undefined {
  const { deletion, firstDeleted } = facts.memory;
  const { requestedAt = goneAt, deadline = goneAt } = deletion ?? {};
  return runner?.readDelete?.({
    pod,
    graceMs: deadline - requestedAt,
    ageMs: requestedAt - (pod.createdAt ?? requestedAt),
    foreground: firstDeleted?.foreground ?? false,
    script: facts.fromLog?.script,
  });
}
