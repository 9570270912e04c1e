import { MINUTE } from '../../lib/time.ts';
import { INTERRUPTIONS } from '../facts/project-event.ts';
import type { KubeEvent, NodeFacts } from '../facts/types.ts';
import { lastEvent } from './node-health.ts';

export interface Risk {
  reason: string;
  message: string;
  /** The node is about to be removed, so its pods get no new work at all. */
  doomed: boolean;
  until?: number;
}

const INTERRUPTION_TAINTS: Record<string, string> = {
  'aws-node-termination-handler/spot-itn': 'is a spot instance that is being reclaimed',
  'aws-node-termination-handler/asg-lifecycle-termination': 'is being terminated by its Auto Scaling group',
  'aws-node-termination-handler/scheduled-maintenance': 'is about to go down for maintenance',
  'cloud.google.com/impending-node-termination': 'is about to be terminated',
};
const AKS_PREEMPTION = 'PreemptionScheduled';

/** DeletionCandidateOfClusterAutoscaler and karpenter.sh/unregistered are left out: neither is doom. */
const DOOM_TAINTS: Record<string, string> = {
  ToBeDeletedByClusterAutoscaler: 'is being scaled down by the cluster autoscaler',
  'karpenter.sh/disrupted': 'is being disrupted by Karpenter',
  'karpenter.sh/disruption': 'is being disrupted by Karpenter',
  ...INTERRUPTION_TAINTS,
  'remediator.kubernetes.azure.com/unschedulable': 'is about to be replaced',
  'node.kubernetes.io/out-of-service': 'is marked out of service',
  'node.cloudprovider.kubernetes.io/shutdown': 'is marked as shut down',
};
const REBALANCE_TAINT = 'aws-node-termination-handler/rebalance-recommendation';
/** An Event is never withdrawn, so a node that outlives its notice is trusted again. */
export const NOTICE_LASTS = 15 * MINUTE;

/** A shutdown is over once it is cancelled, or the node is back. */
const isWithdrawn = ({ reason, message, at }: KubeEvent, { newest }: NodeFacts) =>
  reason === 'Shutdown' &&
  (/cancellation/.test(message) || (newest?.node?.ready?.holds === true && (newest.node.ready.at ?? 0) > at));

function noticeOf(facts: NodeFacts, now: number): KubeEvent | undefined {
  const notice = lastEvent(
    facts.events,
    ({ reason, at }) =>
      (INTERRUPTIONS.includes(reason) || reason === 'Shutdown') && at >= (facts.newest?.node?.createdAt ?? 0),
  );
  return notice && !isWithdrawn(notice, facts) && now < notice.at + NOTICE_LASTS ? notice : undefined;
}

/** The machine will go whether or not its pods have been drained. */
export function isInterrupted(facts: NodeFacts | undefined, now: number): boolean {
  const { taints = [], troubles = [] } = facts?.newest?.node ?? {};
  return (
    taints.some(({ key }) => Object.hasOwn(INTERRUPTION_TAINTS, key)) ||
    troubles.some((trouble) => trouble === AKS_PREEMPTION) ||
    (facts !== undefined && noticeOf(facts, now) !== undefined)
  );
}

export function riskOf(facts: NodeFacts | undefined, now: number): Risk | undefined {
  if (!facts) return undefined;
  const node = facts.newest?.node;
  const risk = (doomed: boolean, reason: string, what: string): Risk => ({
    doomed,
    reason,
    message: `Node ${facts.name} ${what}.`,
  });
  const taints = node?.taints.map(({ key }) => key) ?? [];

  if (node?.deleting) return risk(true, 'NodeDeleting', 'is being deleted');
  const doom = Object.entries(DOOM_TAINTS).find(([key]) => taints.includes(key));
  if (doom) return risk(true, ...doom);
  if (/shutting down/.test(node?.ready?.message ?? '')) return risk(true, 'NodeShutdown', 'is shutting down');
  if (node?.troubles.includes(AKS_PREEMPTION))
    return risk(true, AKS_PREEMPTION, 'is a spot instance that is being reclaimed');
  const notice = noticeOf(facts, now);
  if (notice) {
    return {
      ...risk(true, notice.reason, 'has been given notice of termination'),
      until: notice.at + NOTICE_LASTS,
    };
  }
  if (node?.cordoned) return risk(false, 'Cordoned', 'is cordoned');
  const [trouble] = node?.troubles ?? [];
  if (trouble) return risk(false, trouble, `reports ${trouble}`);
  return taints.includes(REBALANCE_TAINT)
    ? risk(false, REBALANCE_TAINT, 'is at raised risk of a spot interruption')
    : undefined;
}
