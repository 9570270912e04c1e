/** A mark is a label or an annotation that holds a busy pod in place. A claim says which installation put which marks on. */

import type { Json } from '../../lib/json.ts';
import { word } from './project-common.ts';

/** For a PodDisruptionBudget to select. */
export const BUSY_LABEL = 'podvigil.dev/busy';

export const PROTECTIONS: Readonly<Record<string, string>> = {
  'controller.kubernetes.io/pod-deletion-cost': '2147483647',
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};

/** The annotation of a claim ends in the installation's id. */
export const CLAIM_PREFIX = 'podvigil.dev/held-by-';
const CLAIM = /^podvigil\.dev\/held-by-[0-9a-f]{10}$/;
const MAX_CLAIMS = 8;

/** The marks and claims that a pod bears, whoever put them on. */
export function projectMarks(labels: Json, annotations: Json): Record<string, string> | undefined {
  const keys = Object.keys(annotations);
  const borne = [
    ...keys.filter((key) => Object.hasOwn(PROTECTIONS, key)),
    ...keys.filter((key) => CLAIM.test(key)).slice(0, MAX_CLAIMS),
  ];
  const marks = borne.map((key) => [key, word(annotations[key]) ?? '']);
  if (labels[BUSY_LABEL] === 'true') marks.push([BUSY_LABEL, 'true']);
  return marks.length > 0 ? Object.fromEntries(marks) : undefined;
}
