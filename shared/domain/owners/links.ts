import { runnerOf } from '../runners/all.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { OwnerRef } from '../snapshots/owners.ts';
import type { PodRef, PodSnapshot } from '../snapshots/types.ts';
import { gangOf } from './gangs.ts';

/** Which owners bear on a pod. */

const KNOWN_BY_NAME = ['PersistentVolumeClaim', 'PodGroup'];

/** These never end a pod for a reason of their own, so they matter only when they cannot make one. */
export const keepsReplicas = (kind: string): boolean =>
  /^(ReplicaSet|ReplicationController|StatefulSet|DaemonSet|Node)$/.test(kind);

/** An excerpt of an object may have lost its UID, and then its name has to do. */
export const ownerRef = (namespace: string, kind: string, name: string, uid?: string): OwnerRef => ({
  id: uid && !KNOWN_BY_NAME.includes(kind) ? uid : `${namespace}/${kind}/${name}`,
  kind,
  namespace,
  name,
});

export const controllerOf = (namespace: string, { owner }: PodSnapshot): OwnerRef | undefined =>
  owner && ownerRef(namespace, owner.kind, owner.name, owner.uid);

/** The ids of the owners whose facts a pod's verdict reads. */
function ownerIdsOf({ uid, namespace }: PodRef, pod: PodSnapshot | undefined): string[] {
  if (!pod) return [];
  const controller = controllerOf(namespace, pod);
  const byName = (kind: string, name: string) => ownerRef(namespace, kind, name).id;
  const knowsJob = runnerOf(pod.labels)?.jobIsOn?.(pod);
  const waitsFor = [
    ...(pod.claims ?? []).map((claim) => byName('PersistentVolumeClaim', claim)),
    pod.podGroup && byName('PodGroup', pod.podGroup),
  ];
  return [
    controller && !keepsReplicas(controller.kind) ? controller.id : undefined,
    gangOf(namespace, pod)?.id,
    knowsJob && byName(knowsJob.kind, knowsJob.name),
    'kueue.x-k8s.io/managed' in pod.labels ? uid : undefined,
    ...(pod.node ? [] : waitsFor),
  ].filter((id): id is string => !!id);
}

/** A pod of which only Events remain is tied to its owner by the owner's word that it deleted it. */
export function linkedOwnersOf(facts: PodFacts): string[] {
  if (facts.placeholder) return [];
  const removers = facts.events.flatMap(({ owner }) => owner ?? []);
  return [...new Set([...ownerIdsOf(facts, facts.newest?.pod), ...removers])];
}

/** The same ids for a pod's summary, with its controller apart, whatever its kind. */
export function ownersInSummary(
  ref: PodRef,
  pod: PodSnapshot | undefined,
): { owner?: string; otherOwners?: string[] } {
  const owner = pod?.owner?.uid;
  const others = ownerIdsOf(ref, pod).filter((id) => id !== owner);
  return { owner, otherOwners: others.length > 0 ? others : undefined };
}
