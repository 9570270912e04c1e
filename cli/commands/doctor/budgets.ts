import pLimit from 'p-limit';
import { apiServer } from '../../../shared/adapters/kubernetes/api-server.ts';
import { requestJson } from '../../../shared/adapters/kubernetes/http.ts';
import type { Target } from '../../../shared/adapters/kubernetes/kubeconfig.ts';
import type { Budget } from '../../../shared/domain/facts/budgets.ts';
import { BUSY, isForBusy, projectBudget } from '../../../shared/domain/facts/budgets.ts';
import { BUSY_LABEL } from '../../../shared/domain/facts/marks.ts';
import { projectLabels } from '../../../shared/domain/facts/project-pod.ts';
import { matches } from '../../../shared/domain/labels/selector.ts';
import { namespacesOf, poolFor } from '../../../shared/domain/settings/pools.ts';
import type { Config, Pool } from '../../../shared/domain/settings/types.ts';
import { hasKubeStatus } from '../../../shared/lib/errors.ts';
import { type Json, object, objects, string } from '../../../shared/lib/json.ts';
import { plural } from '../../../shared/lib/text.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Scope } from '../../../shared/ports/cluster.ts';
import { type Diagnosis, ok, skip, warn } from './check.ts';
import { faultsOfHolds, type HeldPod, type Machine, machineOf } from './holds.ts';

/** `holdDrains` works only where exactly one PodDisruptionBudget selects a busy pod. */

const NAMESPACES_AT_ONCE = 8;
const PAGE = 500;

export const holdsDrains = ({ holdDrains }: Pool): boolean => holdDrains !== undefined;

export async function checkBudgets({ pools }: Config, target: Target): Promise<Diagnosis[]> {
  const holding = pools.filter(holdsDrains);
  // A namespace that is named needs its budget even while its pool is scaled to zero.
  const named = holding.flatMap(({ namespaces }) => (namespaces === '*' ? [] : namespaces));
  const pods: HeldPod[] = [];
  const budgets: Budget[] = [];
  const inTurn = pLimit(NAMESPACES_AT_ONCE);
  try {
    await Promise.all(
      namespacesOf(holding).map((scope) =>
        inTurn(async () => {
          for await (const raw of listed(target, { resource: 'poddisruptionbudgets', namespace: scope }))
            budgets.push(...projectBudget(raw));
          for await (const pod of listed(target, { resource: 'pods', namespace: scope }))
            pods.push(...heldPod(pod, pools));
        }),
      ),
    );
  } catch (error) {
    if (hasKubeStatus(error, 403)) return [skip('needs the right to list pods and poddisruptionbudgets')];
    throw error;
  }
  const namespaces = new Set([...named, ...pods.map(({ namespace }) => namespace)]);
  const faults = [...namespaces].flatMap((namespace) =>
    faultsIn(
      namespace,
      pods.filter((pod) => pod.namespace === namespace),
      budgets.filter((budget) => budget.namespace === namespace),
    ),
  );
  const nodes = await nodesOf(target);
  const timed = nodes?.some(({ nodePool }) => nodePool) ? await timedNodePools(target) : [];
  return [
    ...(faults.length > 0
      ? faults
      : [ok(`one holds each busy pod in ${plural(namespaces.size, 'namespace')}`)]),
    ...faultsOfHolds(holding, pods, nodes ?? [], timed),
    ...(nodes
      ? []
      : [skip("needs the right to list nodes, to check holdDrains against the platform's limits")]),
  ];
}

function faultsIn(namespace: string, runners: HeldPod[], budgets: Budget[]): Diagnosis[] {
  const selecting = ({ labels }: Pick<HeldPod, 'labels'>) =>
    budgets.filter(({ selector }) => matches(selector, { ...labels, ...BUSY }));
  const isHeld =
    runners.length > 0 ? runners.every((pod) => selecting(pod).some(isForBusy)) : budgets.some(isForBusy);
  const missing = warn(
    `no PodDisruptionBudget selects the busy pods in namespace ${namespace}, so holdDrains holds nothing`,
    `kubectl -n ${namespace} create poddisruptionbudget podvigil-busy --selector=${BUSY_LABEL}=true --min-available=1000000`,
  );

  // Each set of budgets is reported once, with one of its pods. A pool at zero is stood in for by the label alone.
  const overlaps = new Map<string, string>();
  for (const pod of runners.length > 0 ? runners : [{ name: '', labels: {} }]) {
    const names = selecting(pod).map(({ name }) => name);
    if (names.length > 1) overlaps.set(names.join(' and '), pod.name ? `pod ${pod.name}` : 'a pod');
  }
  return [
    ...(isHeld ? [] : [missing]),
    ...[...overlaps].map(([names, pod]) =>
      warn(
        `${names} select ${pod} in namespace ${namespace} while it is busy, so evicting it fails with a 500`,
        `Keep one budget for busy pods. Delete any other, or add { key: ${BUSY_LABEL}, operator: DoesNotExist } to its matchExpressions.`,
      ),
    ),
  ];
}

function heldPod(raw: Json, pools: readonly Pool[]): HeldPod[] {
  const [metadata, spec] = [object(raw.metadata), object(raw.spec)];
  const namespace = string(metadata.namespace) ?? '';
  const labels = projectLabels(metadata.labels);
  const pool = poolFor(pools, namespace, labels);
  if (!pool || !holdsDrains(pool)) return [];
  const graceMs = Number(spec.terminationGracePeriodSeconds ?? 0) * SECOND;
  return [
    { namespace, name: String(metadata.name), pool: pool.name, labels, node: string(spec.nodeName), graceMs },
  ];
}

/** Undefined without the right to list them. */
async function nodesOf(target: Target): Promise<Machine[] | undefined> {
  const nodes: Machine[] = [];
  try {
    for await (const node of listed(target, { resource: 'nodes' })) nodes.push(machineOf(node));
  } catch (error) {
    if (hasKubeStatus(error, 403)) return undefined;
    throw error;
  }
  return nodes;
}

/** Karpenter's NodePools that are seen to have a `terminationGracePeriod`. podvigil's own role may not read them, but a person may. */
async function timedNodePools(target: Target): Promise<string[]> {
  const path = '/apis/karpenter.sh/v1/nodepools';
  const list = await requestJson(target.connect, { path }).catch(() => undefined);
  return objects(list?.items)
    .filter(({ spec }) => object(object(object(spec).template).spec).terminationGracePeriod)
    .map(({ metadata }) => String(object(metadata).name));
}

async function* listed(target: Target, scope: Scope): AsyncGenerator<Json> {
  const cluster = apiServer(target.connect);
  let next: string | undefined;
  do {
    const page = await cluster.list(scope, PAGE, next);
    yield* page.items;
    next = page.next;
  } while (next);
}
