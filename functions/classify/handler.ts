import { problemOf } from '../../shared/domain/facts/project-node.ts';
import type { NodeObservation } from '../../shared/domain/facts/types.ts';
import { withObservation } from '../../shared/domain/records/node.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer, unknownTask } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { enqueue } from '../../shared/services/enqueue.ts';
import { applyOwnerObservation, recheckOwner } from '../../shared/services/owners.ts';
import { applyObservation, LATE_EVIDENCE, recheckPod } from '../../shared/services/pods.ts';
import { reviewProtection } from '../../shared/services/protection.ts';
import { addUpHour } from '../../shared/services/report.ts';
import { reviewNodes, reviewSoon } from '../../shared/services/suspects.ts';

/** classify: merges observations into the table, and judges every pod that they touch. */

export const createHandler = (deps: Deps): QueueHandler =>
  consumer(deps, 'observations', async (task) => {
    switch (task.type) {
      case 'pod':
      case 'pod-event':
      case 'pod-missing':
        await applyObservation(deps, task);
        return deps.metrics.set('observation_lag_seconds', (deps.clock.now() - task.stamp.at) / SECOND);
      case 'recheck-pod':
        return recheckPod(deps, task.id);
      case 'node':
      case 'node-event':
        return observeNode(deps, task);
      case 'recheck-node':
        return recheckNode(deps, task.id);
      case 'owner':
      case 'owner-event':
        return applyOwnerObservation(deps, task);
      case 'recheck-owner':
        return recheckOwner(deps, task.id);
      case 'review-nodes':
        return reviewNodes(deps);
      case 'add-up':
        return addUpHour(deps, task.id);
      case 'heartbeat':
      case 'census':
        return deps.status.record(task);
      default:
        return unknownTask(task);
    }
  });

async function observeNode(deps: Deps, observation: NodeObservation): Promise<void> {
  const { name } = observation;
  const { before, after } = await deps.store.nodes.update(name, (record) =>
    withObservation(record, observation, deps.clock.now()),
  );
  if (after === before) return;
  if (problemOf(before?.facts.newest?.node) !== problemOf(after?.facts.newest?.node)) await reviewSoon(deps);
  await enqueue(deps, 'observations', { type: 'recheck-node', id: name }, after?.dueAt);
  await recheckPodsOn(deps, name);
}

async function recheckNode(deps: Deps, name: string): Promise<void> {
  const dueAt = (await deps.store.nodes.get(name))?.dueAt;
  if (dueAt === undefined || dueAt > deps.clock.now()) return;
  await recheckPodsOn(deps, name);
  await deps.store.nodes.update(name, (record) =>
    record?.dueAt === dueAt ? { ...record, dueAt: undefined } : undefined,
  );
}

async function recheckPodsOn(deps: Deps, node: string): Promise<void> {
  const uids: string[] = [];

  for await (const { id } of deps.store.pods.onNode(node, deps.clock.now() - LATE_EVIDENCE).scan())
    uids.push(id);
  await forEachLimited(uids, 32, (uid) => recheckPod(deps, uid));
  if (deps.config.pools.some(({ protect, holdDrains }) => protect || holdDrains))
    await forEachLimited(uids, 32, (uid) => reviewProtection(deps, uid));
}
