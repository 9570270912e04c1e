import { BUSY_LABEL } from '../../../shared/domain/facts/marks.ts';
import { runnerOf } from '../../../shared/domain/runners/all.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { type Json, object, string } from '../../../shared/lib/json.ts';
import { formatDuration, MINUTE } from '../../../shared/lib/time.ts';
import { type Diagnosis, warn } from './check.ts';

/** What a pool's `holdDrains` comes to with its pods, and on its nodes. */

export interface HeldPod {
  namespace: string;
  name: string;
  pool: string;
  labels: Record<string, string>;
  node: string | undefined;
  graceMs: number;
}

export interface Machine {
  name: string;
  /** The scheme of its providerID, such as `aws`. */
  cloud: string | undefined;
  /** Its NodePool, if Karpenter made it. */
  nodePool: string | undefined;
}

export function machineOf({ metadata, spec }: Json): Machine {
  const { name, labels } = object(metadata);
  return {
    name: String(name),
    cloud: string(object(spec).providerID)?.split(':')[0],
    nodePool: string(object(labels)['karpenter.sh/nodepool']),
  };
}

const UPGRADES = [
  {
    cloud: 'aws',
    limitMs: 15 * MINUTE,
    fails: 'an EKS managed node group fails its update (PodEvictionFailure)',
    otherwise: 'update the group when no long job runs',
  },
  {
    cloud: 'azure',
    limitMs: 30 * MINUTE,
    fails: 'AKS by default fails an upgrade',
    otherwise: 'allow more with az aks nodepool update --drain-timeout MINUTES',
  },
];

const AKS_REFUSES = warn(
  'AKS may refuse to start an upgrade (UnsatisfiablePDB) while the budget for busy pods exists, and no form of it that AKS accepts is confirmed',
  'Delete the budget for the upgrade, and make it again afterwards: kubectl -n NAMESPACE delete poddisruptionbudget podvigil-busy. Nothing is held meanwhile.',
);

/** `timed` are the NodePools that are known to have a `terminationGracePeriod`. */
export function faultsOfHolds(
  pools: Pool[],
  pods: HeldPod[],
  nodes: Machine[],
  timed: string[],
): Diagnosis[] {
  const ofPools = pools.flatMap((pool) => {
    const own = pods.filter((pod) => pod.pool === pool.name);
    const used = new Set(own.map(({ node }) => node));
    const hosts = nodes.filter(({ name }) => used.has(name));
    // A pool with no pod on a node may land on any.
    const machines = hosts.length > 0 ? hosts : nodes;
    return [
      ...heldOnlyIfLeased(pool, own),
      ...outlastsUpgrade(pool, own, machines),
      ...neverStarted(pool, machines, timed),
    ];
  });
  // AKS looks at every budget, wherever its pods run.
  return nodes.some(({ cloud }) => cloud === 'azure') ? [...ofPools, AKS_REFUSES] : ofPools;
}

function heldOnlyIfLeased(pool: Pool, pods: HeldPod[]): Diagnosis[] {
  const { name, work, preset, maxLeasesPerPod, port, protect } = pool;
  const showsItsWork = ({ labels }: HeldPod) => BUSY_LABEL in labels || runnerOf(labels);
  if (work || preset || maxLeasesPerPod || port || protect || pods.length === 0 || pods.some(showsItsWork))
    return [];
  return [
    warn(
      `a pod of pool ${name} holds a drain only while it is leased, since no preset recognises it, and none is leased now`,
      'If clients lease these pods, all is well, and "work: leases" on the pool says so. If each pod runs one job, set "work: pod", or none is ever held.',
    ),
  ];
}

function outlastsUpgrade({ name, holdDrains = 0 }: Pool, pods: HeldPod[], nodes: Machine[]): Diagnosis[] {
  // An evicted pod stays on its node for its grace period, as when a preStop hook waits.
  const graceMs = pods.reduce((most, pod) => Math.max(most, pod.graceMs), 0);
  const grace = graceMs > 0 ? ` and a grace period of ${formatDuration(graceMs)}` : '';
  return UPGRADES.filter(
    ({ cloud, limitMs }) =>
      holdDrains + graceMs >= limitMs && nodes.some((node) => node.cloud === cloud && !node.nodePool),
  ).map(({ limitMs, fails, otherwise }) =>
    warn(
      `pool ${name} can keep a node for its holdDrains of ${formatDuration(holdDrains)}${grace}, but ${fails} after ${formatDuration(limitMs)}`,
      `Keep holdDrains and terminationGracePeriodSeconds together under ${formatDuration(limitMs)}, or ${otherwise}.`,
    ),
  );
}

function neverStarted({ name }: Pool, nodes: Machine[], timed: string[]): Diagnosis[] {
  const untimed = new Set(
    nodes.flatMap(({ nodePool }) => (nodePool && !timed.includes(nodePool) ? nodePool : [])),
  );
  if (untimed.size === 0) return [];
  return [
    warn(
      `Karpenter does not taint a node that has a busy pod, so the holdDrains of pool ${name} never starts to run out, and a node that is never idle is not replaced`,
      `Set spec.template.spec.terminationGracePeriod, above holdDrains, on each of these NodePools that lacks it: ${[...untimed].join(', ')}.`,
    ),
  ];
}
