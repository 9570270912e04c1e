import { array, isObject, type Json, object, objects, strings, time } from '../../lib/json.ts';
import { compareText, oneLine } from '../../lib/text.ts';
import { SECOND } from '../../lib/time.ts';
import { maskSecrets, type Patterns, patternsIn } from '../secrets/mask.ts';
import type { Pool } from '../settings/types.ts';
import type { Container, Deletion, Exit, PodRef, PodSnapshot, RestartRule } from '../snapshots/types.ts';
import { projectMarks } from './marks.ts';
import { namedKeys } from './named-keys.ts';
import { freeWord, message, projectCondition, whole, word } from './project-common.ts';
import { projectRequests } from './requests.ts';

const CONDITIONS = new Set([
  'PodScheduled',
  'PodReadyToStartContainers',
  'Initialized',
  'Ready',
  'DisruptionTarget',
  'TerminationTarget',
  'TerminatedByKueue',
  'AllContainersRestarting',
]);

const MAX_ANNOTATION_LENGTH = 1000;
const MAX_CLAIMS = 8;

export const KEEP_ANNOTATION = 'podvigil.dev/keep';

export function podRefOf(raw: Json): PodRef {
  const metadata = object(raw.metadata);
  const namespace = word(metadata.namespace) ?? 'default';
  const name = word(metadata.name) ?? '';
  return { uid: word(metadata.uid) ?? `${namespace}/${name}`, namespace, name };
}

/** Copies named fields only. Env values, commands and other annotations hold secrets, and stay behind. */
export function projectPod(
  raw: Json,
  pools: readonly Pool[],
  namespace = podRefOf(raw).namespace,
): PodSnapshot {
  const metadata = object(raw.metadata);
  const spec = object(raw.spec);
  const status = object(raw.status);
  const annotations = object(metadata.annotations);
  const patterns = patternsIn(pools, namespace);
  return {
    createdAt: time(metadata.creationTimestamp),
    labels: projectLabels(metadata.labels),
    annotations: projectAnnotations(annotations, namedKeys(pools).annotations, patterns),
    marks: projectMarks(object(metadata.labels), annotations),
    requests: projectRequests(spec),
    claims: projectClaims(spec, word(metadata.name)),
    resourceClaims: projectResourceClaims(spec),
    podGroup: word(
      object(spec.schedulingGroup).podGroupName ??
        annotations['scheduling.k8s.io/group-name'] ??
        object(metadata.labels)['scheduling.x-k8s.io/pod-group'],
    ),
    owner: projectOwner(objects(metadata.ownerReferences)),
    finalizers: strings(metadata.finalizers),
    deletion: projectDeletion(metadata),
    keep: isTrue(annotations[KEEP_ANNOTATION]) || undefined,
    mirror: 'kubernetes.io/config.mirror' in annotations || undefined,
    defaultContainer: word(annotations['kubectl.kubernetes.io/default-container']),
    node: word(spec.nodeName),
    scheduler: spec.schedulerName === 'default-scheduler' ? undefined : word(spec.schedulerName),
    memoryLimit: memoryLimitOf(spec),
    noSpec: objects(spec.containers).length === 0 || undefined,
    gates: strings(objects(spec.schedulingGates).map((gate) => gate.name)),
    restartPolicy: word(spec.restartPolicy) ?? 'Always',
    graceMs: (whole(spec.terminationGracePeriodSeconds) ?? 30) * SECOND,
    phase: word(status.phase),
    reason: word(status.reason),
    message: message(status.message, patterns),
    ip: word(status.podIP),
    startedAt: time(status.startTime),
    conditions: objects(status.conditions)
      .filter(({ type }) => CONDITIONS.has(word(type) ?? ''))
      .map((each) => projectCondition(each, patterns))
      .sort((a, b) => compareText(a.type, b.type)),
    containers: [
      ...projectContainers(spec.initContainers, status.initContainerStatuses, true, patterns),
      ...projectContainers(spec.containers, status.containerStatuses, false, patterns),
    ],
  };
}

function projectResourceClaims({ resourceClaims }: Json): string[] | undefined {
  const names = objects(resourceClaims).flatMap(
    (claim) => word(claim.resourceClaimName ?? claim.resourceClaimTemplateName) ?? [],
  );
  return names.length > 0 ? names.slice(0, MAX_CLAIMS) : undefined;
}

const memoryLimitOf = ({ resources }: Json) => word(object(object(resources).limits).memory);

const isTrue = (value: unknown) => value === true || word(value)?.toLowerCase() === 'true';

export function projectLabels(raw: unknown): Record<string, string> {
  const pairs = Object.entries(object(raw)).filter(
    (pair): pair is [string, string] => typeof pair[1] === 'string',
  );
  return Object.fromEntries(pairs.map(([key, value]) => [word(key) ?? '', word(value) ?? '']));
}

function projectOwner(owners: Json[]): PodSnapshot['owner'] {
  const owner = owners.find(({ controller }) => controller === true) ?? owners[0];
  const kind = word(owner?.kind);
  const name = word(owner?.name);
  return kind && name ? { kind, name, uid: word(owner?.uid) } : undefined;
}

/** Half a link is a wrong one, so a value that is too long stays behind, and so does a link with a secret in it. */
function projectAnnotations(raw: Json, named: Set<string>, patterns: Patterns): PodSnapshot['annotations'] {
  const pairs = Object.entries(raw).flatMap(([key, value]) => {
    if (!named.has(key) || typeof value !== 'string' || value.length > MAX_ANNOTATION_LENGTH) return [];
    const text = oneLine(value);
    const masked = maskSecrets(text, patterns);
    return masked !== text && text.includes('://') ? [] : [[key, masked] as const];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** An ephemeral volume's claim is named after the pod and the volume. */
function projectClaims(spec: Json, pod = ''): string[] | undefined {
  const claims = objects(spec.volumes).flatMap(
    ({ name, ephemeral, persistentVolumeClaim }) =>
      word(ephemeral ? `${pod}-${name}` : object(persistentVolumeClaim).claimName) ?? [],
  );
  return claims.length > 0 ? claims.slice(0, MAX_CLAIMS) : undefined;
}

/** `deletionTimestamp` is the deadline, not the time of the request. */
function projectDeletion(metadata: Json): Deletion | undefined {
  const deadline = time(metadata.deletionTimestamp);
  if (deadline === undefined) return undefined;
  return { requestedAt: deadline - (whole(metadata.deletionGracePeriodSeconds) ?? 0) * SECOND, deadline };
}

function projectContainers(
  rawSpecs: unknown,
  rawStatuses: unknown,
  init: boolean,
  patterns: Patterns,
): Container[] {
  const statuses = objects(rawStatuses);
  // An excerpt pasted from a bug report may have statuses and no spec.
  const specs = objects(rawSpecs).length > 0 ? objects(rawSpecs) : statuses;
  const statusOf = new Map(statuses.map((status) => [status.name, status]));
  return specs.map((spec) => {
    const status = statusOf.get(spec.name) ?? {};
    const { running, waiting, terminated } = object(status.state);
    const rules = objects(spec.restartPolicyRules);
    const restartPolicy = word(spec.restartPolicy);
    const initRole = restartPolicy === 'Always' ? 'sidecar' : 'init';
    return {
      name: word(spec.name) ?? '',
      role: init ? initRole : 'app',
      image: freeWord(spec.image, []),
      // During a resize the status has the limit that is in force.
      memoryLimit: memoryLimitOf(status) ?? memoryLimitOf(spec),
      restartPolicy,
      restartRules: rules.length > 0 ? rules.map(projectRestartRule) : undefined,
      ready: status.ready === true,
      restarts: whole(status.restartCount) ?? 0,
      // A merge patch can leave two states side by side; the later stage is the true one.
      running: isObject(running) && !isObject(terminated) ? { since: time(running.startedAt) } : undefined,
      waiting:
        isObject(waiting) && !isObject(running) && !isObject(terminated)
          ? { reason: word(waiting.reason), message: message(waiting.message, patterns) }
          : undefined,
      exit: projectExit(terminated, patterns),
      // A back-off shows that a run ended, even when `lastState` has been lost.
      lastExit:
        projectExit(object(status.lastState).terminated, patterns) ??
        (object(waiting).reason === 'CrashLoopBackOff' ? {} : undefined),
    };
  });
}

function projectRestartRule({ action, exitCodes }: Json): RestartRule {
  const { operator, values } = object(exitCodes);
  return {
    negated: operator === 'NotIn',
    codes: array(values).filter((code) => typeof code === 'number'),
    restartsAll: action === 'RestartAllContainers' || undefined,
  };
}

function projectExit(raw: unknown, patterns: Patterns): Exit | undefined {
  if (!isObject(raw)) return undefined;
  return {
    code: whole(raw.exitCode),
    reason: word(raw.reason),
    message: message(raw.message, patterns),
    startedAt: time(raw.startedAt),
    finishedAt: time(raw.finishedAt),
  };
}
