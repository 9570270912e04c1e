import { digest } from '../../lib/digest.ts';
import type { Json } from '../../lib/json.ts';
import { object, objects, string, time } from '../../lib/json.ts';
import { compareText } from '../../lib/text.ts';
import { boundPod } from '../facts/bound-pod.ts';
import { freeWord, message, projectCondition, whole, word } from '../facts/project-common.ts';
import { podRefOf, projectPod } from '../facts/project-pod.ts';
import type { Stamp } from '../facts/types.ts';
import { type Patterns, patternsIn } from '../secrets/mask.ts';
import type { Pool } from '../settings/types.ts';
import { safeUrl } from '../verdict/identity.ts';
import { ownerRef } from './links.ts';
import type { OwnerObservation, OwnerSnapshot, WatchedKind } from './types.ts';

/** The kinds of owner that are watched. Each needs a right, and all but Jobs a CRD; podvigil does without either. */

interface Kind {
  group: string;
  resource: string;
  /** Undefined while the object has nothing to say. */
  project(raw: Json, patterns: Patterns, pools: readonly Pool[]): Omit<OwnerSnapshot, 'name'> | undefined;
}

export const WATCHED_KINDS = {
  Job: { group: 'batch', resource: 'jobs', project: projectJob },
  Workload: { group: 'kueue.x-k8s.io', resource: 'workloads', project: projectWorkload },
  EphemeralRunner: { group: 'actions.github.com', resource: 'ephemeralrunners', project: projectRunner },
} as const satisfies Record<WatchedKind, Kind>;

export type OwnerResource = (typeof WATCHED_KINDS)[WatchedKind]['resource'];

export const isWatchedKind = (kind: unknown): kind is WatchedKind =>
  typeof kind === 'string' && Object.hasOwn(WATCHED_KINDS, kind);

export const kindOfResource = (resource: string): WatchedKind | undefined =>
  Object.keys(WATCHED_KINDS)
    .filter(isWatchedKind)
    .find((kind) => WATCHED_KINDS[kind].resource === resource);

const MAX_CHECKS = 4;

const conditionsOf = (raw: Json, types: RegExp, patterns: Patterns) =>
  objects(object(raw.status).conditions)
    .map((each) => projectCondition(each, patterns))
    .filter(({ type }) => types.test(type))
    .sort((a, b) => compareText(a.type, b.type));

/** Its counts of pods change with every pod and are left out, so most updates change nothing. */
function projectJob(raw: Json, patterns: Patterns, pools: readonly Pool[]) {
  const { namespace } = podRefOf(raw);
  const metadata = object(raw.metadata);
  const spec = object(raw.spec);
  return {
    createdAt: time(metadata.creationTimestamp),
    conditions: conditionsOf(raw, /^(Complete|Failed|FailureTarget)$/, patterns).filter(({ holds }) => holds),
    deleting: metadata.deletionTimestamp ? (true as const) : undefined,
    suspended: spec.suspend === true || undefined,
    template: boundPod(projectPod(object(spec.template), pools, namespace), namespace, pools),
    parallelism: whole(spec.parallelism),
    completions: whole(spec.completions),

    queue: word(object(metadata.labels)['kueue.x-k8s.io/queue-name']),
  };
}

function projectWorkload(raw: Json, patterns: Patterns) {
  const spec = object(raw.spec);
  return {
    // How much more is needed changes with every other workload in the queue.
    conditions: conditionsOf(raw, /^(QuotaReserved|Evicted)$/, patterns).map((condition) => ({
      ...condition,
      message: condition.message?.replace(/, \S+ more needed/g, ''),
    })),
    suspended: spec.active === false || undefined,
    queue: word(spec.queueName),
    checks: objects(object(raw.status).admissionChecks)
      .filter(({ state }) => state !== 'Ready')
      .slice(0, MAX_CHECKS)
      .map((check) => [word(check.name), message(check.message, patterns)].filter(Boolean).join(': ')),
  };
}

/** ARC writes the job only here, never on the pod. */
function projectRunner(raw: Json, patterns: Patterns) {
  const { jobDisplayName, jobRepositoryName, workflowRunId, jobId, jobRequestId } = object(raw.status);
  if (!jobId && !jobRequestId && !workflowRunId) return undefined;
  const server = safeUrl(string(object(raw.spec).githubConfigUrl));
  const project = word(jobRepositoryName);
  const url =
    server && project && Number.isSafeInteger(workflowRunId)
      ? `${new URL(server).origin}/${project}/actions/runs/${workflowRunId}`
      : undefined;
  return { conditions: [], job: { name: freeWord(jobDisplayName, patterns), project, url } };
}

/** One observation for each owner that the object speaks of: a Workload's owners, or else the object itself. */
export function observeOwner(
  kind: WatchedKind,
  raw: Json,
  stamp: Stamp,
  pools: readonly Pool[],
  gone?: true,
): OwnerSnapshotObservation[] {
  const { uid, namespace, name } = podRefOf(raw);
  const projected = WATCHED_KINDS[kind].project(raw, patternsIn(pools, namespace), pools);
  if (!projected) return [];
  const snapshot = { name, ...projected };
  const owners = kind === 'Workload' ? objects(object(raw.metadata).ownerReferences) : [{ uid, kind, name }];
  return owners.map((each) => ({
    type: 'owner',
    owner: ownerRef(namespace, word(each.kind) ?? '', word(each.name) ?? '', word(each.uid)),
    stamp,
    kind,
    snapshot,
    digest: digest(stamp.epoch, snapshot),
    gone,
  }));
}

export type OwnerSnapshotObservation = Extract<OwnerObservation, { type: 'owner' }>;
