import { isDescheduling } from '../../facts/project-event.ts';
import type { KubeEvent } from '../../snapshots/types.ts';
import { type Evidence, eventOf } from '../evidence.ts';
import { riskAt } from '../node-risk.ts';
import { describeNode, listEvents, lowerFirst, type Rule, sentence, theNode } from './finding.ts';
import { conditionSignal, controllerSignal, type Signal, signalFields } from './signals.ts';

const PROTECT = 'Set `protect: true` on its pool to steer autoscalers away from leased pods.';

/** Who announces an eviction with an Event on the pod. */
const EVICTORS: { by: string; wrote: (event: KubeEvent) => boolean; hint: string }[] = [
  { by: 'the cluster autoscaler', wrote: ({ reason }) => reason === 'ScaleDown', hint: PROTECT },
  {
    by: 'Karpenter',
    wrote: ({ reason, message }) =>
      reason === 'Disrupted' || (reason === 'Evicted' && message.startsWith('Evicted pod')),
    hint: PROTECT,
  },
  {
    by: 'the node termination handler',
    wrote: ({ reason }) => reason === 'PodEviction',
    hint: 'It drains a node that AWS is about to take away, so keep work that cannot be repeated off spot nodes.',
  },
  {
    by: 'the Vertical Pod Autoscaler',
    wrote: ({ reason }) => reason === 'EvictedByVPA',
    hint: "Set the VPA's updateMode to Initial or Off for pods that must not be interrupted.",
  },
  {
    by: 'the descheduler',
    wrote: isDescheduling,
    hint: "Leave these pods out of the descheduler's policy, or cover them with a PodDisruptionBudget.",
  },
];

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
      hint: `A toleration would let it stay. See the node's taints: ${describeNode(evidence)}`,
    }
  );
};

export const evictedByAutoscaler: Rule = (evidence) => {
  const gaveUpAt = eventOf(evidence, 'ScaleDownFailed')?.at ?? 0;
  const evictorOf = (event: KubeEvent) => EVICTORS.find(({ wrote }) => wrote(event));
  const event = controllerSignal(
    evidence,
    (each) => evictorOf(each) !== undefined && (each.reason !== 'ScaleDown' || each.at > gaveUpAt),
  );
  const evictor = event && evictorOf(event);
  return (
    evictor && {
      kind: 'evicted',
      by: evictor.by,
      ...signalFields(event),
      // The descheduler's reason is its strategy, and its message only its name.
      summary: sentence(
        `Evicted by ${evictor.by}`,
        isDescheduling(event) && event.reason !== 'Descheduled' ? event.reason : event.message,
      ),
      hint: evictor.hint,
    }
  );
};

/** The Eviction API does not say who called it, but the state of the node may. */
function whyEvicted(evidence: Evidence, at = evidence.now): string {
  const risk = riskAt(evidence.nodeFacts, at);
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
      summary: whyEvicted(evidence, signal.at),
      hint: "A PodDisruptionBudget, such as that of a pool's holdDrains, makes drains and deschedulers wait.",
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
