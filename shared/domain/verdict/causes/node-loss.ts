import { formatDuration, iso, MINUTE, SECOND } from '../../../lib/time.ts';
import { latestExit } from '../../facts/containers.ts';
import { isMarkedUnreachable } from '../../snapshots/snapshot.ts';
import type { Exit } from '../../snapshots/types.ts';
import { type Evidence, eventOf, hasEndedWell, wasOnlyFoundMissing } from '../evidence.ts';
import { DEAD_NODE_TAINT, statusAt, troubleAt } from '../node-health.ts';
import { taintSignal } from './eviction.ts';
import { describeNode, type Finding, type Loss, type Rule, theNode } from './finding.ts';
import { lostOnNotice } from './notice.ts';
import { conditionSignal, signalFields } from './signals.ts';

const nodeGone = (evidence: Evidence, at: number | undefined): Finding => ({
  kind: 'node-lost',
  reason: 'NodeGone',
  at,
  summary: `Lost with ${theNode(evidence)}, which no longer exists.`,
  hint: 'If the machine was only cut off, the old process may still be running.',
});

const nodeDown = (evidence: Evidence, at: number | undefined): Finding => ({
  kind: 'node-lost',
  reason: 'NodeNotReady',
  message:
    evidence.node.downSince === undefined ? undefined : evidence.nodeFacts?.newest?.node?.ready?.message,
  at,
  summary: `Out of reach: ${theNode(evidence)} stopped being Ready${at ? ` at ${iso(at)}` : ''}.`,
  hint: `It may still be running, so make sure before repeating work that holds a lock. See the node: ${describeNode(evidence)}`,
});

export const nodeRebooted = (evidence: Evidence, at: number | undefined): Finding => ({
  kind: 'node-lost',
  reason: 'Rebooted',
  at,
  summary: `Killed when ${theNode(evidence)} rebooted.`,
  hint: `Release any lock that it held. Find why the node went down: ${describeNode(evidence)}`,
});

const isReportedLost = ({ pod }: Evidence) => pod.phase === 'Unknown' || pod.reason === 'NodeLost';

/** Why a pod that still exists is lost, with the moment at which it is or will be. */
export function loss(evidence: Evidence): Loss | undefined {
  const { node, rules, ready, facts } = evidence;
  if (node.goneSince !== undefined) return { ...nodeGone(evidence, undefined), at: node.goneSince };
  if (isReportedLost(evidence)) {
    return {
      ...nodeDown(evidence, node.downSince),
      at: node.downSince ?? ready?.at ?? facts.newest?.at ?? 0,
    };
  }
  // Where the cluster itself says so, its time holds: a notice must not start a reap's delay early.
  const announced = node.poweredOff ? undefined : lostOnNotice(evidence);
  if (announced || node.downSince === undefined) return announced;
  const finding = nodeDown(evidence, node.downSince);
  return node.poweredOff
    ? {
        ...finding,
        summary: `Lost with ${theNode(evidence)}, which is marked as ${node.outOfService ? 'out of service' : 'shut down'}.`,
        hint: 'Release any lock that it held.',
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
    ? {
        ...finding,
        kind: 'node-shutdown',
        summary: `Not ready: ${theNode(evidence)} is shutting down.`,
        hint: 'The kubelet is about to stop it. Send it no new work.',
      }
    : finding;
};

/** The node is back, and its kubelet has yet to speak for the pod again. */
export const nodeWasDown: Rule = (evidence) => {
  const { pod, ready, nodeFacts } = evidence;
  const outage = isMarkedUnreachable(pod) && ready?.at ? troubleAt(nodeFacts, ready.at + SECOND) : undefined;
  return outage && nodeDown(evidence, outage.at);
};

export const collectedFromDeadNode: Rule = (evidence) => {
  const signal = conditionSignal(evidence, (_, reason) =>
    /^DeletionBy(PodGC|GCPControllerManager)$/.test(reason),
  );
  return (
    signal && { ...nodeGone(evidence, undefined), by: 'the pod garbage collector', ...signalFields(signal) }
  );
};

/** A taint evicts, unless it stands for a dead node. */
export const evictedFromDeadNode: Rule = (evidence) => {
  const signal = taintSignal(evidence);
  if (!signal || signal.reason === 'DeletionByDeviceTaintManager') return undefined;
  const moment = signal.at ?? evidence.now;
  if (!wasNodeDead(evidence, moment)) return undefined;
  const downAt =
    troubleAt(evidence.nodeFacts, moment)?.at ??
    evidence.node.downSince ??
    eventOf(evidence, 'NodeNotReady')?.at;
  return { ...nodeDown(evidence, downAt), by: 'the taint manager', ...signalFields(signal) };
};

function wasNodeDead(evidence: Evidence, moment: number): boolean {
  const { nodeFacts, pod, ready } = evidence;
  const taints = nodeFacts?.newest?.node?.taints ?? [];
  if (isMarkedUnreachable(pod) || taints.some(({ key, evicts }) => evicts && DEAD_NODE_TAINT.test(key)))
    return true;
  const known = statusAt(nodeFacts, moment);
  const marked = markedNotReadyAt(evidence) ?? 0;
  if (known && (known.status !== 'up' || known.at >= marked)) return known.status !== 'up';
  return marked > moment - 30 * MINUTE && !ready?.holds;
}

/** When the pod was told that its node was not Ready, unless the taint manager has called off its eviction since. */
function markedNotReadyAt(evidence: Evidence): number | undefined {
  const at = eventOf(evidence, 'NodeNotReady')?.at;
  const reprievedAt = eventOf(evidence, 'TaintManagerEviction', /^Cancelling/)?.at ?? 0;
  return at !== undefined && at > reprievedAt ? at : undefined;
}

/** The pod was deleted with no kubelet left to stop it, or its node died before the kubelet could. */
export const deletedFromDeadNode: Rule = (evidence) => {
  const { facts, end, goneAt, now, nodeFacts, node, rules } = evidence;
  if (end?.exit || hasEndedWell(evidence) || wasOnlyFoundMissing(evidence)) return undefined;
  const lastKnownAt = goneAt ?? now;
  // A deletionTimestamp has whole seconds, so trouble seen within that second came first.
  const before = deadNodeAt(evidence, (facts.memory.deletion?.requestedAt ?? lastKnownAt) + SECOND - 1);
  if (before) return before;
  const trouble = troubleAt(nodeFacts, lastKnownAt);
  if (trouble?.status === 'gone') return nodeGone(evidence, trouble.at);
  const downSince = trouble?.at ?? (nodeFacts?.newest ? undefined : node.downSince);
  return downSince !== undefined && downSince + rules.lostAfter <= lastKnownAt
    ? nodeDown(evidence, downSince)
    : undefined;
};

/** Of a pod that was only found missing, all that is known is a span of time; the node's word may follow it. */
export const vanishedWithNode: Rule = (evidence) => {
  const { facts, end, goneAt, nodeFacts, node } = evidence;
  if (goneAt === undefined || end?.exit || hasEndedWell(evidence) || !wasOnlyFoundMissing(evidence))
    return undefined;
  const stoppedAt = eventOf(evidence, 'Killing', /^Stopping/)?.at;
  const removedAt = stoppedAt ?? goneAt + MINUTE;
  const dead = deadNodeAt(evidence, removedAt + SECOND - 1);
  if (dead || stoppedAt !== undefined) return dead;

  const lastSeenAt = facts.newest?.at ?? Math.min(...facts.events.map(({ firstAt }) => firstAt));
  if (node.rebootedAt !== undefined && node.rebootedAt + SECOND > lastSeenAt && node.rebootedAt <= removedAt)
    return nodeRebooted(evidence, node.rebootedAt);
  const marked = nodeFacts?.newest ? undefined : markedNotReadyAt(evidence);
  return marked === undefined ? undefined : nodeDown(evidence, marked);
};

function deadNodeAt(evidence: Evidence, moment: number): Finding | undefined {
  const { goneSince, downSince } = evidence.node;
  const trouble = troubleAt(evidence.nodeFacts, moment);
  if (trouble) return (trouble.status === 'gone' ? nodeGone : nodeDown)(evidence, trouble.at);
  if (goneSince !== undefined && goneSince <= moment) return nodeGone(evidence, goneSince);
  const wasDown = (downSince !== undefined && downSince <= moment) || isReportedLost(evidence);
  return wasDown ? nodeDown(evidence, downSince) : undefined;
}

export const killedByReboot: Rule = (evidence) => {
  const { end, main } = evidence;
  const exit = end?.exit ?? (main && latestExit(main));
  return exit && rebootBehind(evidence, exit);
};

/** After a reboot the runtime reports an exit that it never saw. Only the node can say that it was one. */
export function rebootBehind(evidence: Evidence, exit: Exit): Finding | undefined {
  const { node, nodeFacts, pod } = evidence;
  if (!(exit.reason === 'Unknown' || exit.reason === 'ContainerStatusUnknown' || exit.code === 255))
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
}
