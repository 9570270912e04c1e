import { usesMarks } from '../domain/leases/marks.ts';
import { mayHaveLostLeases } from '../domain/leases/status.ts';
import { linkedOwnersOf } from '../domain/owners/links.ts';
import type { SlotsRecord } from '../domain/records/lease.ts';
import type { NodeRecord } from '../domain/records/node.ts';
import { changedLinks } from '../domain/records/owner.ts';
import { poolFor } from '../domain/settings/pools.ts';
import type { PodFacts } from '../domain/snapshots/facts.ts';
import type { OwnerFacts } from '../domain/snapshots/owners.ts';
import { nodeNameIn } from '../domain/verdict/evidence.ts';
import type { Deps } from './deps.ts';

/** The other records that a pod's record is derived from. Each has its pods judged again when it changes. */
export interface PodInputs {
  node: NodeRecord | undefined;
  owners: OwnerFacts[];
  /** Only for a pod that bears marks or may have to, and for one whose leases may have broken. */
  slots: SlotsRecord | undefined;
}

export async function readInputs({ config, store, nodes }: Deps, facts: PodFacts): Promise<PodInputs> {
  const pod = facts.newest?.pod;
  const ownerIds = linkedOwnersOf(facts);
  const pool = pod && poolFor(config.pools, facts.namespace, pod.labels);
  // A pod that has left its pool is held by the rules of the pool that its slots name.
  const isMarked = pod && (pod.marks || usesMarks(pool) || (!pool && config.pools.some(usesMarks)));
  const node = await nodes.read(nodeNameIn(facts));
  const [owners, slots] = await Promise.all([
    ownerIds.length > 0 ? store.owners.getMany(ownerIds) : [],
    isMarked || mayHaveLostLeases(facts, node?.facts) ? store.slots.get(facts.uid) : undefined,
  ]);
  return { node, owners: owners.map((owner) => owner.facts), slots };
}

/** It comes before the owners are read, so that one which changes afterwards finds the pod. */
export function linkToOwners({ config, store, clock }: Deps, before: PodFacts | undefined, facts: PodFacts) {
  const links = changedLinks(before, facts, clock.now(), config.historyFor);
  return Promise.all(links.map(([owner, link]) => store.links.put(owner, link)));
}
