import type { Json } from '../../lib/json.ts';
import { object, string } from '../../lib/json.ts';
import { earliest, iso } from '../../lib/time.ts';
import type { NodeRecord } from '../records/node.ts';
import type { Pool } from '../settings/types.ts';
import { isInterrupted, riskOf } from '../verdict/node-risk.ts';

const PROTECTIONS: Record<string, string> = {
  'controller.kubernetes.io/pod-deletion-cost': '2147483647',
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};

/** Lists what podvigil added. It goes on in the same patch, so no crash can blur whose annotation is whose. */
const ADDED_BY_US = 'podvigil.dev/protected';

/** For a PodDisruptionBudget to select. */
export const BUSY_LABEL = 'podvigil.dev/busy';
/** It changes whenever the label is confirmed, which makes a removal that is still under way fail. */
const BUSY_CONFIRMED = 'podvigil.dev/busy-confirmed';

export interface Protection {
  annotated: boolean;
  labelled: boolean;
  /** When either could next change by time alone. */
  until?: number;
}

/** What a pod is to carry. `busy` says whether it has a lease or a job. */
export function protectionOf(
  busy: boolean,
  pool: Pool | undefined,
  node: NodeRecord | undefined,
  now: number,
): Protection {
  if (!busy || !pool) return { annotated: false, labelled: false };
  // Nothing can save an interrupted node. Holding its drain would only cost the pod its SIGTERM.
  if (isInterrupted(node?.facts, now))
    return { annotated: false, labelled: false, until: riskOf(node?.facts, now)?.until };
  const holdEndsAt = pool.holdDrains && node?.drainingSince && node.drainingSince + pool.holdDrains;
  const labelled = pool.holdDrains !== undefined && (holdEndsAt ?? Infinity) > now;
  // Scheduled maintenance turns into an interruption by time alone.
  const riskChangesAt = labelled || pool.protect ? riskOf(node?.facts, now)?.until : undefined;
  return {
    annotated: pool.protect,
    labelled,
    until: earliest(labelled ? holdEndsAt : undefined, riskChangesAt),
  };
}

/** A null value removes its key. */
export type MetadataPatch = { [Part in 'labels' | 'annotations']?: Record<string, string | null> };

export function protectionPatch(
  metadata: Json,
  { annotated, labelled }: Protection,
  now: number,
): MetadataPatch | undefined {
  const annotations = annotationPatch(object(metadata.annotations), annotated);
  if (!labelled && !(BUSY_LABEL in object(metadata.labels))) return annotations && { annotations };
  return {
    labels: { [BUSY_LABEL]: labelled ? 'true' : null },
    annotations: { ...annotations, [BUSY_CONFIRMED]: labelled ? iso(now) : null },
  };
}

/** Annotations that are someone else's stay as they are. */
function annotationPatch(annotations: Json, wanted: boolean): Record<string, string | null> | undefined {
  const ours = string(annotations[ADDED_BY_US])?.split(',');
  if (wanted) {
    const missing = Object.entries(PROTECTIONS).filter(([key]) => !(key in annotations));
    if (missing.length === 0) return undefined;
    return {
      ...Object.fromEntries(missing),
      [ADDED_BY_US]: [...new Set([...(ours ?? []), ...missing.map(([key]) => key)])].join(','),
    };
  }
  const untouched = ours?.filter(
    (key) => Object.hasOwn(PROTECTIONS, key) && annotations[key] === PROTECTIONS[key],
  );
  return untouched && Object.fromEntries([...untouched, ADDED_BY_US].map((key) => [key, null]));
}
