import { poolFor } from '../settings/pools.ts';
import type { Pool } from '../settings/types.ts';
import type { PodSnapshot } from '../snapshots/types.ts';
import { hasFailed, mainContainer } from './containers.ts';
import { namedKeys } from './named-keys.ts';

/** Bytes of JSON. Labels are repeated in every verdict that a record holds, so they get little. */
const LIMITS = { labels: 8 * 1024, containers: 96 * 1024, list: 4 * 1024 };

const sizeOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** Whether the snapshot with this JSON is too small to pass any limit. */
export const isSmall = (json: string): boolean => Buffer.byteLength(json) <= LIMITS.list;

/** The items that fit, in their own order. Those of lower rank are taken first. */
function within<T>(bytes: number, items: T[], rank: (item: T) => number = () => 0): T[] {
  let left = bytes;
  const fits = (item: T) => {
    left -= sizeOf(item) + 1;
    return left >= 0;
  };
  const taken = new Set(items.toSorted((a, b) => rank(a) - rank(b)).filter(fits));
  return items.filter((item) => taken.has(item));
}

/** Bounds a snapshot in bytes. The labels that the config reads, and the main container, are the last to go. */
export function boundPod(pod: PodSnapshot, namespace: string, pools: readonly Pool[]): PodSnapshot {
  if (isSmall(JSON.stringify(pod))) return pod;
  const selected = namedKeys(pools).labels;
  const { main } = mainContainer(pod, poolFor(pools, namespace, pod.labels)?.containers ?? []);
  const bounded = {
    ...pod,
    labels: Object.fromEntries(
      within(LIMITS.labels, Object.entries(pod.labels), ([key]) => (selected.has(key) ? 0 : 1)),
    ),
    finalizers: within(LIMITS.list, [...new Set(pod.finalizers)]),
    gates: within(LIMITS.list, [...new Set(pod.gates)]),
    conditions: within(LIMITS.containers / 4, pod.conditions),
    containers: within(LIMITS.containers, pod.containers, (each) =>
      each === main ? 0 : hasFailed(each) ? 1 : 2,
    ),
  };
  return sizeOf(bounded) < sizeOf(pod) ? { ...bounded, cut: true } : pod;
}
