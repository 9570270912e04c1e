import { INTERRUPTIONS } from '../../facts/project-event.ts';
import { type Evidence, eventOf, wasOnlyFoundMissing } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';
import { NOTICE_LASTS, riskOf } from '../node-risk.ts';
import { describeNode, listEvents, lowerFirst, type Rule, sentence, theNode } from './finding.ts';
import { conditionSignal, controllerSignal, type Signal, signalFields } from './signals.ts';

const EVICTORS: Record<string, string> = {
  ScaleDown: 'the cluster autoscaler',
  Evicted: 'Karpenter',
  Disrupted: 'Karpenter',
  PodEviction: 'the node termination handler',
};

export function taintSignal(evidence: Evidence): Signal | undefined {
  // The same reason announces the opposite, so only the latest word counts.
  const latestWord = eventOf(evidence, 'TaintManagerEviction');
  return (
    conditionSignal(evidence, (_, reason) => /^DeletionBy(Device)?TaintManager$/.test(reason)) ??
    controllerSignal(evidence, (event) => event === latestWord && event.message.startsWith('Marking'))
  );
}

export const evictedByTaint: Rule = (evidence) => {
  const signal = taintSignal(evidence);
  const taint = evidence.nodeFacts?.newest?.node?.taints.find(({ evicts }) => evicts)?.key;
  return (
    signal && {
      kind: 'evicted',
      by: 'the taint manager',
      ...signalFields(signal),
      summary: `Evicted from ${theNode(evidence)} by ${taint ? `the NoExecute taint ${taint}` : 'a NoExecute taint'}.`,
      hint: `Run it again, or tolerate the taint. See the node's taints: ${describeNode(evidence)}`,
    }
  );
};

export const evictedByAutoscaler: Rule = (evidence) => {
  const gaveUpAt = eventOf(evidence, 'ScaleDownFailed')?.at ?? 0;
  const event = controllerSignal(
    evidence,
    ({ reason, message, at }) =>
      Object.hasOwn(EVICTORS, reason) &&
      (reason !== 'Evicted' || message.startsWith('Evicted pod')) &&
      (reason !== 'ScaleDown' || at > gaveUpAt),
  );
  return (
    event && {
      kind: 'evicted',
      by: EVICTORS[event.reason],
      ...signalFields(event),
      summary: sentence(`Evicted by ${EVICTORS[event.reason]}`, event.message),
      hint: 'Run it again. Set `protect: true` on its pool to steer autoscalers away from leased pods.',
    }
  );
};

/** The Eviction API does not say who called it, but the state of the node may. */
function whyEvicted(evidence: Evidence): string {
  const risk = riskOf(evidence.nodeFacts, evidence.now);
  if (risk?.doomed) return `Evicted by a drain: ${lowerFirst(risk.message)}`;
  return risk?.reason === 'Cordoned'
    ? `Evicted by a drain of ${theNode(evidence)}.`
    : 'Evicted through the Eviction API.';
}

export const evictedByApi: Rule = (evidence) => {
  const signal = conditionSignal(evidence, (_, reason) => reason === 'EvictionByEvictionAPI');
  return (
    signal && {
      kind: 'evicted',
      by: 'the Eviction API',
      ...signalFields(signal),
      summary: whyEvicted(evidence),
      hint: 'Run it again. A PodDisruptionBudget makes drains and deschedulers wait.',
    }
  );
};

/** A drain leaves no Event of its own, but the notice that set it off is on the node. */
export const evictedOnNotice: Rule = (evidence) => {
  const { nodeFacts, goneAt, end } = evidence;
  if (goneAt === undefined || end || !wasOnlyFoundMissing(evidence)) return undefined;
  const stoppedAt = eventOf(evidence, 'Killing', /^Stopping/)?.at;
  const notice = lastEvent(
    nodeFacts?.events ?? [],
    ({ reason, firstAt, at }) =>
      INTERRUPTIONS.includes(reason) &&
      stoppedAt !== undefined &&
      firstAt <= stoppedAt &&
      stoppedAt <= at + NOTICE_LASTS,
  );
  return (
    notice && {
      kind: 'evicted',
      by: notice.reporter,
      ...signalFields(notice),
      summary: sentence(`Evicted when ${theNode(evidence)} was given notice of termination`, notice.message),
      hint: 'Run it again. Keep work that cannot be repeated off spot nodes.',
    }
  );
};

/** A controller that podvigil does not know marked the pod. Its words are passed on, with no guess. */
export const disruptedByOther: Rule = (evidence) => {
  const signal = conditionSignal(evidence, () => true);
  return (
    signal && {
      kind: 'unknown',
      ...signalFields(signal),
      summary: sentence(`Disrupted${signal.reason ? ` (${signal.reason})` : ''}`, signal.message),
      hint: `See who disrupted it: ${listEvents(evidence)}`,
    }
  );
};
