/** ARC writes the job only here, never on the pod. Nor does it write an Event when it cannot create that pod. */

import type { Json } from '../../../lib/json.ts';
import { object, string, time } from '../../../lib/json.ts';
import { safeUrl } from '../../../lib/urls.ts';
import { boundPod } from '../../facts/bound-pod.ts';
import { freeWord, message, word } from '../../facts/project-common.ts';
import { podRefOf, projectPod } from '../../facts/project-pod.ts';
import type { Patterns } from '../../secrets/mask.ts';
import type { Pool } from '../../settings/types.ts';
import type { PartialIdentity } from '../../snapshots/owners.ts';
import type { OwnerKind } from './kind.ts';

function jobOf(raw: Json, patterns: Patterns): PartialIdentity | undefined {
  const { jobDisplayName, jobRepositoryName, workflowRunId, jobId, jobRequestId } = object(raw.status);
  if (!jobId && !jobRequestId && !workflowRunId) return undefined;
  const server = safeUrl(string(object(raw.spec).githubConfigUrl));
  const project = word(jobRepositoryName);
  const url =
    server && project && Number.isSafeInteger(workflowRunId)
      ? `${new URL(server).origin}/${project}/actions/runs/${workflowRunId}`
      : undefined;
  return { name: freeWord(jobDisplayName, patterns), project, url };
}

const isRefused = ({ status }: Json) =>
  object(status).phase === 'Failed' && object(status).reason === 'InvalidPod';

function project(raw: Json, patterns: Patterns, pools: readonly Pool[]) {
  const job = jobOf(raw, patterns);
  if (!isRefused(raw)) return job && { conditions: [], job };
  const { namespace } = podRefOf(raw);
  const metadata = object(raw.metadata);
  const labels = { ...object(metadata.labels), 'actions-ephemeral-runner': 'True' };
  const template = projectPod({ metadata: { labels }, spec: object(raw.spec).spec }, pools, namespace);
  const refusal = {
    type: 'Failed',
    holds: true,
    reason: 'FailedCreatePod',
    at: time(metadata.creationTimestamp),
  };
  return {
    conditions: [{ ...refusal, message: message(object(raw.status).message, patterns) }],
    template: boundPod(template, namespace, pools),
  };
}

export const EPHEMERAL_RUNNER = {
  group: 'actions.github.com',
  resource: 'ephemeralrunners',
  project,
  // A workflow pod knows its runner only by name.
  about(raw) {
    const { uid, name } = podRefOf(raw);
    return [
      { kind: 'EphemeralRunner', name, uid },
      ...(isRefused(raw) ? [] : [{ kind: 'EphemeralRunner', name }]),
    ];
  },
} as const satisfies OwnerKind;
