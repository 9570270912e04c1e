import { formatDuration, iso, MINUTE, SECOND } from '../../time.ts';
import { type Case, eventOf } from '../case.ts';
import { latestExit } from '../containers.ts';
import { troubleAt } from '../node-health.ts';
import { taintSignal } from './eviction.ts';
import { describeNode, type Finding, type Rule, theNode } from './finding.ts';
import { conditionSignal, told } from './signals.ts';

const DEAD_NODE_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|out-of-service)$/;

const nodeGone = (evidence: Case, at: number | undefined): Finding => ({
  kind: 'node-lost',
  reason: 'NodeGone',
  at,
  summary: `Lost with ${theNode(evidence)}, which no longer exists.`,
  hint: 'Run it again elsewhere. If the machine was only cut off, the old process may still be running.',
});

const nodeDown = (evidence: Case, at: number | undefined): Finding => ({
  kind: 'node-lost',
  reason: 'NodeNotReady',
  message:
    evidence.node.downSince === undefined ? undefined : evidence.nodeFacts?.newest?.node?.ready?.message,
  at,
  summary: `Out of reach: ${theNode(evidence)} stopped being Ready${at ? ` at ${iso(at)}` : ''}.`,
  hint: `It may still be running, so make sure before repeating work that holds a lock. See the node: ${describeNode(evidence)}`,
});

export const nodeRebooted = (evidence: Case, at: number | undefined): Finding => ({
  kind: 'node-lost',
  reason: 'Rebooted',
  at,
  summary: `Killed when ${theNode(evidence)} rebooted.`,
  hint: `Run it again, and release any lock that it held. Find why the node went down: ${describeNode(evidence)}`,
});

/** Why a pod that still exists is lost, with the moment at which it is or will be. */
export function loss(evidence: Case): (Finding & { at: number }) | undefined {
  const { node, pod, rules, ready, facts } = evidence;
  if (node.goneSince !== undefined) return { ...nodeGone(evidence, undefined), at: node.goneSince };
  if (pod.phase === 'Unknown' || pod.reason === 'NodeLost') {
    return {
      ...nodeDown(evidence, node.downSince),
      at: node.downSince ?? ready?.at ?? facts.newest?.at ?? 0,
    };
  }
  if (node.downSince === undefined) return undefined;
  const finding = nodeDown(evidence, node.downSince);
  return node.poweredOff
    ? {
        ...finding,
        summary: `Lost with ${theNode(evidence)}, which is marked as out of service.`,
        hint: 'Run it again elsewhere.',
        at: node.downSince,
      }
    : {
        ...finding,
        summary: `Lost with ${theNode(evidence)}, which has not been Ready for over ${formatDuration(rules.lostAfter)}.`,
        at: node.downSince + rules.lostAfter,
      };
}

export const nodeIsDown: Rule = (evidence) => {
  const { downSince, shuttingDown } = evidence.node;
  if (downSince === undefined) return undefined;
  const finding = nodeDown(evidence, downSince);
  return shuttingDown
    ? { ...finding, kind: 'node-shutdown', summary: `Not ready: ${theNode(evidence)} is shutting down.` }
    : finding;
};

export const collectedFromDeadNode: Rule = (evidence) => {
  const signal = conditionSignal(evidence, (_, reason) =>
    /^DeletionBy(PodGC|GCPControllerManager)$/.test(reason),
  );
  return signal && { ...nodeGone(evidence, undefined), by: 'the pod garbage collector', ...told(signal) };
};

/** A taint evicts, unless it stands for a dead node. */
export const evictedFromDeadNode: Rule = (evidence) => {
  const signal = taintSignal(evidence);
  if (!signal || signal.reason === 'DeletionByDeviceTaintManager') return undefined;
  const { nodeFacts, node, now, ready, main } = evidence;
  const moment = signal.at ?? now;
  const trouble = troubleAt(nodeFacts, moment);
  const tainted = nodeFacts?.newest?.node?.taints.some(
    ({ key, evicts }) => evicts && DEAD_NODE_TAINT.test(key),
  );
  const markedNotReady = eventOf(evidence, 'NodeNotReady');
  // The node's controller, unlike the kubelet, marks a pod not Ready and leaves its containers "ready".
  const frozen = ready?.holds === false && !ready.reason && main?.ready === true;
  const dead =
    trouble ||
    tainted ||
    frozen ||
    (markedNotReady && markedNotReady.at > moment - 30 * MINUTE && !ready?.holds);
  return dead
    ? {
        ...nodeDown(evidence, trouble?.at ?? node.downSince ?? markedNotReady?.at),
        by: 'the taint manager',
        ...told(signal),
      }
    : undefined;
};

/** The pod was deleted, or vanished, with no kubelet left to stop it. */
export const removedFromDeadNode: Rule = (evidence) => {
  const { facts, end, goneAt, now, nodeFacts, node, rules } = evidence;
  if (end?.exit) return undefined;
  const { deletion } = facts.memory;
  const stopping = eventOf(evidence, 'Killing', /^Stopping/);
  // Of a pod that was only found missing, all that is known is a span of time; the node's word may follow it.
  const unseen = goneAt !== undefined && !deletion && !facts.tombstone?.witnessed;
  const removedAt = deletion?.requestedAt ?? (unseen ? (stopping?.at ?? goneAt + MINUTE) : goneAt) ?? now;
  const lastKnownAt = goneAt ?? now;
  const later = stopping && unseen ? undefined : troubleAt(nodeFacts, lastKnownAt);
  const lostLater = later && (later.status === 'gone' || later.at + rules.lostAfter <= lastKnownAt);
  // A deletionTimestamp has whole seconds, so trouble seen within that second came first.
  const trouble = troubleAt(nodeFacts, removedAt + SECOND - 1) ?? (lostLater ? later : undefined);
  if (trouble) return (trouble.status === 'gone' ? nodeGone : nodeDown)(evidence, trouble.at);
  if (node.goneSince !== undefined && node.goneSince <= removedAt) return nodeGone(evidence, node.goneSince);
  if (!unseen || stopping) return undefined;

  const lastSeenAt = facts.newest?.at ?? Math.min(...facts.events.map(({ firstAt }) => firstAt));
  if (node.rebootedAt !== undefined && node.rebootedAt + SECOND > lastSeenAt && node.rebootedAt <= removedAt)
    return nodeRebooted(evidence, node.rebootedAt);
  const marked = eventOf(evidence, 'NodeNotReady');
  const recovered = nodeFacts?.newest || eventOf(evidence, 'TaintManagerEviction', /^Cancelling/);
  return marked && !recovered ? nodeDown(evidence, marked.at) : undefined;
};

/** After a reboot the runtime reports an exit that it never saw. Only the node can say that it was one. */
export const killedByReboot: Rule = (evidence) => {
  const { end, main, node, nodeFacts, pod } = evidence;
  const exit = end?.exit ?? (main && latestExit(main));
  if (!exit || !(exit.reason === 'Unknown' || exit.reason === 'ContainerStatusUnknown' || exit.code === 255))
    return undefined;
  const from = exit.startedAt ?? pod.startedAt ?? pod.createdAt ?? 0;
  const isNear = (at: number | undefined) =>
    at !== undefined && at >= from && Math.abs(at - (exit.finishedAt ?? at)) <= 10 * MINUTE;
  if (isNear(node.rebootedAt)) return nodeRebooted(evidence, node.rebootedAt);
  // A program may exit 255 by itself, so for that nothing less than a reboot will do.
  if (exit.reason === 'Error') return undefined;
  const outage = [
    eventOf(evidence, 'NodeNotReady'),
    ...(nodeFacts?.events ?? []).filter(({ reason }) => reason === 'NodeNotReady'),
    ...(nodeFacts?.changes ?? []).filter(({ at }) => at > from),
  ].find((sign) => isNear(sign?.at));
  return (
    outage && {
      ...nodeRebooted(evidence, outage.at),
      reason: 'NodeNotReady',
      summary: `Killed when ${theNode(evidence)} went down.`,
    }
  );
};
