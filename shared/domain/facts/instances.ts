import { latest } from '../../lib/time.ts';
import type { NodeFacts } from '../snapshots/facts.ts';
import { conditionOf } from '../snapshots/snapshot.ts';
import type { KubeEvent, NodeSnapshot, PodSnapshot } from '../snapshots/types.ts';

/** The EC2 instance behind a node. A node's name recurs as its address does, and an instance's id never. */

export const isInstanceId = (value: unknown): value is string =>
  typeof value === 'string' && /^i-[0-9a-z]{1,32}$/.test(value);

/** From `aws:///ZONE/INSTANCE`. Fargate and hybrid nodes end in something else. */
export function instanceOf(node: NodeSnapshot | undefined): string | undefined {
  const last = node?.providerId?.startsWith('aws:') && node.providerId.split('/').at(-1);
  return isInstanceId(last) ? last : undefined;
}

/** The one that bore the node's name when the pod was placed there. */
export function instanceUnder(facts: NodeFacts | undefined, pod: PodSnapshot): string | undefined {
  const placedAt = latest(pod.createdAt, conditionOf(pod, 'PodScheduled')?.at) ?? Infinity;
  return (facts?.instances?.findLast(({ since }) => since <= placedAt) ?? facts?.instances?.[0])?.id;
}

/** A node's Events, without those that are about another instance of its name. */
export const eventsOfInstance = (facts: NodeFacts | undefined, instance: string | undefined): KubeEvent[] =>
  facts?.events.filter((event) => event.instance === undefined || event.instance === instance) ?? [];
