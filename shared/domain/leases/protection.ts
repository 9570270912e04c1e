import type { Json } from '../../lib/json.ts';
import { string } from '../../lib/json.ts';

const PROTECTIONS: Record<string, string> = {
  'controller.kubernetes.io/pod-deletion-cost': '2147483647',
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};

/** Lists what podvigil added. It goes on in the same patch, so no crash can blur whose annotation is whose. */
const ADDED_BY_US = 'podvigil.dev/protected';

/** The patch that protects a pod or stops doing so. Annotations that are someone else's stay as they are. */
export function protectionPatch(
  annotations: Json,
  wanted: boolean,
): Record<string, string | null> | undefined {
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
