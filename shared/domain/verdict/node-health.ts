import { latest, SECOND } from '../../lib/time.ts';
import type { NodeFacts } from '../snapshots/facts.ts';
import { conditionOf } from '../snapshots/snapshot.ts';
import type { KubeEvent, PodSnapshot } from '../snapshots/types.ts';

/** A node's health as it bears on one pod. A node that nothing mentions is unknown, not gone. */
export interface NodeHealth {
  goneSince?: number;
  downSince?: number;
  /** Down, and an operator or the cloud says that the machine is off. */
  poweredOff: boolean;
  outOfService: boolean;
  shuttingDown: boolean;
  rebootedAt?: number;
}

export const DEAD_NODE_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|out-of-service)$/;
const REMOVALS = ['RemovingNode', 'DeletingNode'];

export const lastEvent = (
  events: readonly KubeEvent[],
  test: (event: KubeEvent) => boolean,
): KubeEvent | undefined =>
  events
    .filter(test)
    .sort((a, b) => a.at - b.at)
    .at(-1);

export function nodeHealth(
  facts: NodeFacts | undefined,
  pod: PodSnapshot,
  podEvents: KubeEvent[],
): NodeHealth {
  const node = facts?.newest?.node;
  const downSince = facts?.newest ? reportedDownSince(facts) : inferredDownSince(facts, pod, podEvents);
  const tainted = (key: string) =>
    downSince !== undefined && node?.taints.some((taint) => taint.key === key) === true;
  const outOfService = tainted('node.kubernetes.io/out-of-service');
  return {
    goneSince: facts && goneSince(facts, pod),
    downSince,
    outOfService,
    poweredOff: outOfService || tainted('node.cloudprovider.kubernetes.io/shutdown'),
    shuttingDown: downSince !== undefined && /shutting down/.test(node?.ready?.message ?? ''),
    rebootedAt: facts && rebootedAt(facts),
  };
}

function goneSince({ newest, boots, events }: NodeFacts, pod: PodSnapshot): number | undefined {
  const removal = lastEvent(
    events,
    ({ reason, at }) => REMOVALS.includes(reason) && at >= (pod.createdAt ?? 0),
  );
  if (!newest) return removal?.at;
  const { node } = newest;
  if (!node) return Math.min(newest.at, removal?.at ?? newest.at);

  // Another machine took the name. A kubelet that only registered again keeps its boot id.
  const replaced = boots.some(({ uid, bootId }) => uid !== node.uid && (!bootId || bootId !== node.bootId));
  const lastSignOfLife = latest(
    pod.createdAt,
    conditionOf(pod, 'PodScheduled')?.at,
    ...pod.containers.map(({ running }) => running?.since),
  );
  return replaced && node.createdAt && lastSignOfLife && lastSignOfLife < node.createdAt
    ? node.createdAt
    : undefined;
}

/** Ready going from False to Unknown restarts its clock, but not the outage. */
function reportedDownSince({ newest, changes }: NodeFacts): number | undefined {
  if (!newest?.node || newest.node.ready?.holds) return undefined;
  if (!newest.node.ready)
    return newest.node.taints.some(({ key }) => DEAD_NODE_TAINT.test(key)) ? newest.at : undefined;
  const outage = changes.slice(changes.findLastIndex(({ status }) => status !== 'down') + 1);
  return Math.min(newest.node.ready.at ?? newest.at, ...outage.map(({ at }) => at));
}

/** Without the Node: its controller marks pods not Ready with no reason, and says why in an Event. */
function inferredDownSince(
  facts: NodeFacts | undefined,
  pod: PodSnapshot,
  podEvents: KubeEvent[],
): number | undefined {
  const ready = conditionOf(pod, 'Ready');
  if (!ready || ready.holds || ready.reason) return undefined;
  const word = lastEvent(
    [...podEvents, ...(facts?.events ?? [])],
    ({ reason }) => reason === 'NodeNotReady' || reason === 'NodeReady',
  );
  return word?.reason === 'NodeNotReady' && word.at >= (ready.at ?? 0) - 60 * SECOND
    ? (ready.at ?? word.at)
    : undefined;
}

function rebootedAt({ boots, events }: NodeFacts): number | undefined {
  const event = lastEvent(events, ({ reason }) => reason === 'Rebooted');
  const [before, current] = boots.filter(({ bootId }) => bootId).slice(-2);
  if (!current?.bootId || before?.bootId === current.bootId || event?.message.includes(current.bootId))
    return event?.at;
  // Whole seconds, like the container times that it is compared with.
  return latest(event?.at, Math.floor(current.at / SECOND) * SECOND);
}

export interface NodeChange {
  status: 'up' | 'down' | 'gone';
  at: number;
}

/** How the node stood at a past moment, and since when. Undefined if nothing says. */
export function statusAt(facts: NodeFacts | undefined, moment: number): NodeChange | undefined {
  const change = facts?.changes.findLast(({ at }) => at <= moment);
  const event = lastEvent(
    facts?.events ?? [],
    ({ reason, at }) => at <= moment && ['NodeNotReady', 'NodeReady', ...REMOVALS].includes(reason),
  );
  if (!event || event.at <= (change?.at ?? 0)) return change;
  if (REMOVALS.includes(event.reason)) return { status: 'gone', at: event.at };
  return { status: event.reason === 'NodeReady' ? 'up' : 'down', at: event.at };
}

export function troubleAt(facts: NodeFacts | undefined, moment: number): NodeChange | undefined {
  const status = statusAt(facts, moment);
  return status?.status === 'up' ? undefined : status;
}
