import { digest, digestOfJson } from '../../lib/digest.ts';
import type { Json } from '../../lib/json.ts';
import { poolFor } from '../settings/pools.ts';
import type { Pool } from '../settings/types.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { NodeObservation, PodObservation, Stamp } from '../snapshots/types.ts';
import { boundPod, isSmall } from './bound-pod.ts';
import { nodeNameOf, projectNode } from './project-node.ts';
import { podRefOf, projectPod } from './project-pod.ts';

export type PodSnapshotObservation = Extract<PodObservation, { type: 'pod' }>;
export type LiveRead =
  { status: 'found'; snapshot: PodSnapshotObservation } | { status: 'missing' | 'unreachable' };

export type NodeSnapshotObservation = Extract<NodeObservation, { type: 'node' }>;

export function observePod(raw: Json, stamp: Stamp, pools: readonly Pool[]): PodSnapshotObservation {
  const ref = podRefOf(raw);
  const whole = projectPod(raw, pools, ref.namespace);
  const json = JSON.stringify(whole);
  const pod = isSmall(json) ? whole : boundPod(whole, ref.namespace, pools);
  // It covers the epoch and the pool's rules too: when either changes, the pod is judged again.
  const rules = JSON.stringify(poolFor(pools, ref.namespace, pod.labels)?.fingerprint ?? null);
  const digest = digestOfJson(`[${stamp.epoch},${rules},${pod === whole ? json : JSON.stringify(pod)}]`);
  return { type: 'pod', ref, stamp, pod, digest };
}

/** What a 404 says of a known pod. It has no version of its own. */
export const observePodMissing = (
  { uid, namespace, name, newest }: PodFacts,
  at: number,
): PodObservation => ({
  type: 'pod-missing',
  ref: { uid, namespace, name },
  stamp: { epoch: newest?.epoch ?? 0, rv: '0', at },
});

export function observeNode(raw: Json, stamp: Stamp): NodeSnapshotObservation {
  const node = projectNode(raw);
  return { type: 'node', name: nodeNameOf(raw), stamp, node, digest: digest(stamp.epoch, node) };
}

export const observeNodeGone = (name: string, stamp: Stamp): NodeSnapshotObservation => ({
  type: 'node',
  name,
  stamp,
  digest: '',
});
