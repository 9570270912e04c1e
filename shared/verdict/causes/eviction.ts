import { type Case, eventOf } from '../case.ts';
import { riskOf } from '../node-risk.ts';
import { describeNode, listEvents, type Rule, sentence, theNode } from './finding.ts';
import { conditionSignal, eventSignal, type Signal, told } from './signals.ts';

const EVICTORS: Record<string, string> = {
  ScaleDown: 'the cluster autoscaler',
  Evicted: 'Karpenter',
  Disrupted: 'Karpenter',
  PodEviction: 'the node termination handler',
};

export function taintSignal(evidence: Case): Signal | undefined {
  // The same reason announces the opposite, so only the latest word counts.
  const latestWord = eventOf(evidence, 'TaintManagerEviction');
  return (
    conditionSignal(evidence, (_, reason) => /^DeletionBy(Device)?TaintManager$/.test(reason)) ??
    eventSignal(evidence, (event) => event === latestWord && event.message.startsWith('Marking'))
  );
}

export const evictedByTaint: Rule = (evidence) => {
  const signal = taintSignal(evidence);
  const taint = evidence.nodeFacts?.newest?.node?.taints.find(({ evicts }) => evicts)?.key;
  return (
    signal && {
      kind: 'evicted',
      by: 'the taint manager',
      ...told(signal),
      summary: `Evicted from ${theNode(evidence)} by ${taint ? `the NoExecute taint ${taint}` : 'a NoExecute taint'}.`,
      hint: `Run it again, or tolerate the taint. See the node's taints: ${describeNode(evidence)}`,
    }
  );
};

export const evictedByAutoscaler: Rule = (evidence) => {
  const gaveUpAt = eventOf(evidence, 'ScaleDownFailed')?.at ?? 0;
  const event = eventSignal(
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
      ...told(event),
      summary: sentence(`Evicted by ${EVICTORS[event.reason]}`, event.message),
      hint: 'Run it again. Set `protect: true` on its pool to steer autoscalers away from leased pods.',
    }
  );
};

export const evictedByApi: Rule = (evidence) => {
  const signal = conditionSignal(evidence, (_, reason) => reason === 'EvictionByEvictionAPI');
  return (
    signal && {
      kind: 'evicted',
      by: 'the Eviction API',
      ...told(signal),
      summary: riskOf(evidence.nodeFacts, evidence.now)
        ? `Evicted by a drain of ${theNode(evidence)}.`
        : 'Evicted through the Eviction API.',
      hint: 'Run it again. A PodDisruptionBudget makes drains and deschedulers wait.',
    }
  );
};

/** A controller that podvigil does not know marked the pod. Its words are passed on, with no guess. */
export const disruptedByOther: Rule = (evidence) => {
  const signal = conditionSignal(evidence, () => true);
  return (
    signal && {
      kind: 'unknown',
      ...told(signal),
      summary: sentence(`Disrupted${signal.reason ? ` (${signal.reason})` : ''}`, signal.message),
      hint: `See who disrupted it: ${listEvents(evidence)}`,
    }
  );
};
