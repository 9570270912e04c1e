import { problemOf } from '../../shared/domain/facts/project-node.ts';
import { firstExpiryIn } from '../../shared/domain/leases/entries.ts';
import { hasRebooted } from '../../shared/domain/news.ts';
import type { SlotsRecord } from '../../shared/domain/records/lease.ts';
import type { NodeObservation, PodObservation } from '../../shared/domain/snapshots/types.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { freeExpired, moveSlotsToPod } from '../../shared/services/leases.ts';
import { editNode } from '../../shared/services/nodes.ts';
import { applyOwnerObservation, recheckOwner } from '../../shared/services/owners.ts';
import {
  applyObservation,
  judgePod,
  judgePods,
  LATE_EVIDENCE,
  recheckPod,
} from '../../shared/services/pods.ts';
import { addUpHour, countReleases } from '../../shared/services/report.ts';
import { ring } from '../../shared/services/rings.ts';
import { endLapsedTickets } from '../../shared/services/sizing.ts';
import { reviewNodes, reviewSoon } from '../../shared/services/suspects.ts';
import { editAndSchedule } from '../../shared/services/tasks.ts';
import { reviewPods } from './review-pods.ts';

/** classify: merges observations into the table, and judges every pod that they touch. */
export const createHandler = (deps: Deps): QueueHandler =>
  consumer(
    deps,
    'observations',
    {
      'recheck-pod': recheckPod,
      'recheck-node': recheckNode,
      'recheck-owner': recheckOwner,
      slots: recheckSlots,
      'review-pods': reviewPods,
      'review-nodes': reviewNodes,
      'add-up': addUpHour,
      line: endLapsedTickets,
    },
    {
      pod: takePodObservation,
      'pod-event': takePodObservation,
      'pod-missing': takePodObservation,
      node: takeNodeObservation,
      'node-event': takeNodeObservation,
      owner: applyOwnerObservation,
      'owner-event': applyOwnerObservation,
      heartbeat: ({ status }, report) => status.record(report),
      'node-counts': ({ status }, report) => status.record(report),
    },
  );

async function takePodObservation(deps: Deps, observation: PodObservation): Promise<void> {
  await applyObservation(deps, observation);
  deps.metrics.set('observation_lag_seconds', (deps.clock.now() - observation.stamp.at) / SECOND);
}

async function takeNodeObservation(deps: Deps, observation: NodeObservation): Promise<void> {
  const { name } = observation;
  const { before, after } = await editAndSchedule(deps, 'recheck-node', name, (record) =>
    editNode(deps.store, record, observation, deps.clock.now()),
  );
  if (after === before) return;
  if (after && hasRebooted(before?.facts, after.facts)) await ring(deps, deps.store.nodes.channel(name));
  if (problemOf(before?.facts.newest?.node) !== problemOf(after?.facts.newest?.node)) await reviewSoon(deps);
  await recheckNode(deps, name);
}

async function recheckNode(deps: Deps, name: string): Promise<void> {
  const uids: string[] = [];
  for await (const { id } of deps.store.pods.onNode(name, deps.clock.now() - LATE_EVIDENCE).scan())
    uids.push(id);
  await judgePods(deps, uids);
}

async function recheckSlots(deps: Deps, uid: string, record: SlotsRecord): Promise<number | undefined> {
  const slots = await freeExpired(deps, record);
  const verdict = (await judgePod(deps, uid))?.verdict;
  if (verdict && verdict.pool !== record.pool) await moveSlotsToPod(deps, uid);
  if (verdict && slots?.released?.countAt !== undefined) return countReleases(deps, verdict, slots.released);
  return firstExpiryIn(slots);
}
