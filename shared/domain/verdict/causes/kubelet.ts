import { MINUTE } from '../../../lib/time.ts';
import { looksKilled } from '../../facts/containers.ts';
import { REJECTION } from '../../facts/project-event.ts';
import type { Evidence } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';
import { describeNode, type Rule, sentence, theNode } from './finding.ts';
import { eventSignal, kubeletSignal, type Signal, signalFields } from './signals.ts';

const REFUSAL = /^Pod was rejected|^(Pod )?The node had condition|^Pod (Node didn't|Predicate)/;
const OWN_LIMIT = /EmptyDir volume|ephemeral local storage usage|local ephemeral storage limit/;

const SHUTDOWN_LASTS = 5 * MINUTE;

const isRefusal = ({ reason = '', message = '' }: Signal) => REFUSAL.test(message) || REJECTION.test(reason);

export const rejected: Rule = (evidence) => {
  const { pod, facts, main } = evidence;
  const everRan = main?.running || main?.exit?.finishedAt;
  const signal = isRefusal(pod)
    ? { ...signalFields(pod), at: pod.startedAt ?? pod.createdAt }
    : eventSignal(evidence, (event) => !everRan && isRefusal(event));
  return (
    signal && {
      kind: 'rejected',
      by: 'kubelet',
      ...signalFields(signal),
      // A kubelet that restarts can refuse a pod that it had been running, long after the pod began.
      at: facts.memory.wasReady || main?.exit ? undefined : signal.at,
      summary: sentence(
        `Rejected by ${theNode(evidence)}${signal.reason ? ` (${signal.reason})` : ''}`,
        signal.message?.replace(/^Pod was rejected: /, ''),
      ),
      hint: `If it sets nodeName, let the scheduler choose. If the same node keeps refusing pods: ${describeNode(evidence)}`,
    }
  );
};

/** With no word on the pod itself: it was killed, undeleted, just after the node began to shut down. */
function caughtInShutdown({ nodeFacts, facts, end, node }: Evidence): Signal | undefined {
  if (facts.memory.deletion || (end?.exit && !looksKilled(end.exit))) return undefined;
  const notice = lastEvent(nodeFacts?.events ?? [], ({ reason }) => reason === 'Shutdown');
  const noticedAt = notice && !/cancellation/.test(notice.message) ? notice.at : undefined;
  const began = noticedAt ?? (node.shuttingDown ? node.downSince : undefined);
  const stoppedAt =
    end?.exit?.finishedAt ?? lastEvent(facts.events, ({ reason }) => reason === 'Killing')?.at;
  if (began === undefined || stoppedAt === undefined) return undefined;
  return stoppedAt >= began && stoppedAt <= began + SHUTDOWN_LASTS
    ? { reason: 'Shutdown', at: began }
    : undefined;
}

export const nodeShutDown: Rule = (evidence) => {
  const signal =
    kubeletSignal(evidence, ['Terminated', 'Shutdown'], /node shutdown/) ?? caughtInShutdown(evidence);
  return (
    signal && {
      kind: 'node-shutdown',
      by: 'kubelet',
      ...signalFields(signal),
      summary: `Stopped because ${theNode(evidence)} shut down.`,
      hint: 'Spot and preemptible nodes end this way; keep work that cannot be repeated off them.',
    }
  );
};

/** In KiB. A pod that used less than this did not fill a node. */
const LITTLE = 50 * 1024;

function pressureAdvice(message: string): string {
  // Nothing can be requested of pids or inodes.
  const resource = message.match(/low on resource: (memory|ephemeral-storage)/)?.[1];
  if (!resource) return '';
  const uses = [...message.matchAll(/was using (\d+)(\w*)/g)];
  return uses.length > 0 && uses.every(([, amount, unit]) => unit === 'Ki' && Number(amount) < LITTLE)
    ? `The containers named used little, so look at its volumes and the node's other pods. With no ${resource} request to cover it, a pod is among the first to go. `
    : `Raise its ${resource} request to what it really uses, so that it is not the first to go. `;
}

export const evictedByKubelet: Rule = (evidence) => {
  const signal = kubeletSignal(evidence, ['Evicted'], /^(?!Evicted pod|.*(node shutdown|critical pod))/);
  if (!signal) return undefined;
  const ownLimit = OWN_LIMIT.test(signal.message ?? '');
  return {
    kind: 'evicted',
    by: 'kubelet',
    ...signalFields(signal),
    retryable: !ownLimit,
    summary: sentence('Evicted by the kubelet', signal.message),
    hint: ownLimit
      ? `It went over its own storage limit, and would again. Raise ${evidence.runner?.limits?.storage ?? 'the limit'} or write less.`
      : `${pressureAdvice(signal.message ?? '')}See the node: ${describeNode(evidence)}`,
  };
};

export const deadlineExceeded: Rule = (evidence) => {
  const signal = kubeletSignal(evidence, ['DeadlineExceeded'], /deadline/);
  return (
    signal && {
      kind: 'deadline-exceeded',
      by: 'kubelet',
      ...signalFields(signal),
      summary: 'Stopped for running longer than its activeDeadlineSeconds.',
      hint: `Raise ${evidence.runner?.limits?.time ?? 'activeDeadlineSeconds'}, or find what made it slow.`,
    }
  );
};
