import { poolFor } from '../config/pools.ts';
import type { Pool } from '../config/types.ts';
import { digest } from '../digest.ts';
import type { Json } from '../json.ts';
import { nodeNameOf, projectNode } from './project-node.ts';
import { podRefOf, projectPod } from './project-pod.ts';
import type { NodeObservation, PodObservation, Stamp } from './types.ts';

export type PodSighting = Extract<PodObservation, { type: 'pod' }>;
export type NodeSighting = Extract<NodeObservation, { type: 'node' }>;

/** The digest covers the epoch and the pool's rules too: when either changes, the pod is judged again. */
export function observePod(raw: Json, stamp: Stamp, pools: readonly Pool[]): PodSighting {
  const ref = podRefOf(raw);
  const pod = projectPod(raw);
  const pool = poolFor(pools, ref.namespace, pod.labels);
  return { type: 'pod', ref, stamp, pod, digest: digest(stamp.epoch, pool?.fingerprint, pod) };
}

export function observeNode(raw: Json, stamp: Stamp): NodeSighting {
  const node = projectNode(raw);
  return { type: 'node', name: nodeNameOf(raw), stamp, node, digest: digest(stamp.epoch, node) };
}

export const observeNodeGone = (name: string, stamp: Stamp): NodeSighting => ({
  type: 'node',
  name,
  stamp,
  digest: '',
});
