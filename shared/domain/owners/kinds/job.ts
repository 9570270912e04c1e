import type { Json } from '../../../lib/json.ts';
import { object, time } from '../../../lib/json.ts';
import { boundPod } from '../../facts/bound-pod.ts';
import { whole, word } from '../../facts/project-common.ts';
import { podRefOf, projectPod } from '../../facts/project-pod.ts';
import type { Patterns } from '../../secrets/mask.ts';
import type { Pool } from '../../settings/types.ts';
import type { OwnerKind } from './kind.ts';
import { conditionsOf } from './kind.ts';

/** Its counts of pods change with every pod and are left out, so most updates change nothing. */
function projectJob(raw: Json, patterns: Patterns, pools: readonly Pool[]) {
  const { namespace } = podRefOf(raw);
  const metadata = object(raw.metadata);
  const spec = object(raw.spec);
  const by = word(spec.managedBy);
  return {
    createdAt: time(metadata.creationTimestamp),
    conditions: conditionsOf(raw, /^(Complete|Failed|FailureTarget)$/, patterns).filter(({ holds }) => holds),
    deleting: metadata.deletionTimestamp ? (true as const) : undefined,
    suspended: spec.suspend === true || undefined,
    managed:
      by && by !== 'kubernetes.io/job-controller'
        ? { by, ready: whole(object(raw.status).ready) ?? 0 }
        : undefined,
    template: boundPod(projectPod(object(spec.template), pools, namespace), namespace, pools),
    parallelism: whole(spec.parallelism),
    completions: whole(spec.completions),
    triesOnce: (whole(spec.backoffLimit) === 0 && !spec.podFailurePolicy) || undefined,

    queue: word(object(metadata.labels)['kueue.x-k8s.io/queue-name']),
  };
}

export const JOB = { group: 'batch', resource: 'jobs', project: projectJob } as const satisfies OwnerKind;
