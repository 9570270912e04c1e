import { REJECTION } from '../../facts/project-event.ts';
import { MINUTE } from '../../time.ts';
import { looksKilled } from '../containers.ts';
import { lastEvent } from '../node-health.ts';
import { describeNode, type Rule, sentence, theNode } from './finding.ts';
import { eventSignal, kubeletSignal, type Signal, told } from './signals.ts';

const REFUSAL = /^Pod was rejected|^(Pod )?The node had condition|^Pod (Node didn't|Predicate)/;
const OWN_LIMIT = /EmptyDir volume|ephemeral local storage usage|local ephemeral storage limit/;

const SHUTDOWN_LASTS = 5 * MINUTE;

const isRefusal = ({ reason = '', message = '' }: Signal) => REFUSAL.test(message) || REJECTION.test(reason);

export const rejected: Rule = (evidence) => {
  const { pod, facts, main } = evidence;
  const everRan = main?.running || main?.exit?.finishedAt;
  const signal = isRefusal(pod)
    ? { ...told(pod), at: pod.startedAt ?? pod.createdAt }
    : eventSignal(evidence, (event) => !everRan && isRefusal(event));
  return (
    signal && {
      kind: 'rejected',
      by: 'kubelet',
      ...told(signal),
      // A kubelet that restarts can refuse a pod that it had been running, long after the pod began.
      at: facts.memory.wasReady || main?.exit ? undefined : signal.at,
      summary: sentence(
        `Rejected by ${theNode(evidence)}${signal.reason ? ` (${signal.reason})` : ''}`,
        signal.message?.replace(/^Pod was rejected: /, ''),
      ),
      hint: `Run it again, and leave the choice of node to the scheduler. See what the node has free: ${describeNode(evidence)}`,
    }
  );
};

export const nodeShutDown: Rule = (evidence) => {
  const { nodeFacts, facts, end, node } = evidence;
  const stoppedAt =
    end?.exit?.finishedAt ?? lastEvent(facts.events, ({ reason }) => reason === 'Killing')?.at;
  const notice = lastEvent(nodeFacts?.events ?? [], ({ reason }) => reason === 'Shutdown');
  // With no word on the pod itself: it was stopped, undeleted, just after the node began to shut down.
  const began =
    notice && !/cancellation/.test(notice.message)
      ? notice.at
      : node.shuttingDown
        ? node.downSince
        : undefined;
  const caught =
    !facts.memory.deletion &&
    began !== undefined &&
    stoppedAt !== undefined &&
    stoppedAt >= began &&
    stoppedAt <= began + SHUTDOWN_LASTS;
  const killed = !end?.exit || looksKilled(end.exit);
  const signal =
    kubeletSignal(evidence, ['Terminated', 'Shutdown'], /node shutdown/) ??
    (caught && killed ? { reason: 'Shutdown', at: began } : undefined);
  return (
    signal && {
      kind: 'node-shutdown',
      by: 'kubelet',
      ...told(signal),
      summary: `Stopped because ${theNode(evidence)} shut down.`,
      hint: 'Run it again. Spot and preemptible nodes end this way; keep work that cannot be repeated off them.',
    }
  );
};

export const evictedByKubelet: Rule = (evidence) => {
  const signal = kubeletSignal(evidence, ['Evicted'], /^(?!Evicted pod|.*(node shutdown|critical pod))/);
  if (!signal) return undefined;
  const ownLimit = OWN_LIMIT.test(signal.message ?? '');
  const resource = signal.message?.match(/low on resource: ([\w-]+)/)?.[1] ?? 'resource';
  return {
    kind: 'evicted',
    by: 'kubelet',
    ...told(signal),
    ownFault: ownLimit || undefined,
    summary: sentence('Evicted by the kubelet', signal.message),
    hint: ownLimit
      ? 'It went over its own storage limit, and would again. Raise the limit or write less.'
      : `Raise its ${resource} request to what it really uses, so that it is not the first to go. See the node: ${describeNode(evidence)}`,
  };
};

export const deadlineExceeded: Rule = (evidence) => {
  const signal = kubeletSignal(evidence, ['DeadlineExceeded'], /deadline/);
  return (
    signal && {
      kind: 'deadline-exceeded',
      by: 'kubelet',
      ...told(signal),
      summary: 'Stopped for running longer than its activeDeadlineSeconds.',
      hint: 'Raise activeDeadlineSeconds, or find what made it slow.',
    }
  );
};
