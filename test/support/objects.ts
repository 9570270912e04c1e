import { expect } from 'vitest';
import type { Json } from '../../shared/lib/json.ts';
import { differences, explainObjects } from './cases.ts';

/** Small Kubernetes objects. Times are seconds before `NOW`. */

export const NOW = '2026-03-01T10:00:00Z';
export const ago = (seconds: number): string =>
  new Date(Date.parse(NOW) - seconds * 1000).toISOString().replace('.000', '');

export const running = (since = 3590) => ({ running: { startedAt: ago(since) } });
export const waiting = (reason: string, message?: string) => ({ waiting: { reason, message } });
export const exited = (exitCode: number, reason = exitCode ? 'Error' : 'Completed', at = 20, ran = 3000) => ({
  terminated: { exitCode, reason, startedAt: ago(at + ran), finishedAt: ago(at) },
});

export const condition = (type: string, status: string, reason?: string, message?: string, at = 25) => ({
  type,
  status,
  reason,
  message,
  lastTransitionTime: ago(at),
});
export const disruption = (reason: string, message?: string) =>
  condition('DisruptionTarget', 'True', reason, message);

interface ContainerOptions {
  state?: Json;
  lastState?: Json;
  restartCount?: number;
  ready?: boolean;
  spec?: Json;
}

interface PodOptions extends ContainerOptions {
  age?: number;
  phase?: string;
  conditions?: Json[];
  /** Seconds since the delete, and its grace. */
  deleted?: [number, number];
  metadata?: Json;
  podSpec?: Json;
  status?: Json;
  /** The name of the first container. */
  main?: string;
  others?: Record<string, ContainerOptions>;
  inits?: Record<string, ContainerOptions>;
}

const specsOf = (containers: Record<string, ContainerOptions>) =>
  Object.entries(containers).map(([name, { spec }]) => ({ name, image: 'registry.test/app:1', ...spec }));

const statusesOf = (containers: Record<string, ContainerOptions>) =>
  Object.entries(containers).map(([name, { state = running(), lastState, restartCount = 0, ready }]) => ({
    name,
    state,
    lastState,
    restartCount,
    ready: ready ?? 'running' in state,
  }));

/** By default ready for an hour on `worker-1`, and never restarted. The phase and Ready follow the containers. */
export function pod(options: PodOptions = {}) {
  const { age = 3600, state = running(), conditions = [], deleted, inits = {} } = options;
  const apps = { [options.main ?? 'runner']: options, ...options.others };
  const statuses = statusesOf(apps);
  const hasRun = !('waiting' in state) || options.lastState !== undefined;
  const wasReady = hasRun && options.ready !== false;
  const ready = statuses.every((status) => status.ready)
    ? condition('Ready', 'True', undefined, undefined, age - 12)
    : condition('Ready', 'False', 'ContainersNotReady', undefined, wasReady ? 20 : age);
  const defaults = [condition('PodScheduled', 'True', undefined, undefined, age), ready];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: 'ci',
      name: 'runner-0',
      uid: 'pod-1',
      creationTimestamp: ago(age),
      ...(deleted && {
        deletionTimestamp: ago(deleted[0] - deleted[1]),
        deletionGracePeriodSeconds: deleted[1],
      }),
      ...options.metadata,
    },
    spec: {
      nodeName: 'worker-1',
      restartPolicy: 'Never',
      initContainers: specsOf(inits),
      containers: specsOf(apps),
      ...options.podSpec,
    },
    status: {
      phase: options.phase ?? (hasRun ? 'Running' : 'Pending'),
      startTime: ago(age),
      conditions: [
        ...defaults.filter(({ type }) => !conditions.some((each) => each.type === type)),
        ...conditions,
      ],
      initContainerStatuses: statusesOf(inits),
      containerStatuses: statuses,
      ...options.status,
    },
  };
}

export const killed = (options: PodOptions = {}) => pod({ phase: 'Failed', state: exited(137), ...options });

export const unscheduled = (age: number, reason: string, options: PodOptions = {}) =>
  pod({
    age,
    phase: 'Pending',
    ...options,
    podSpec: { nodeName: undefined, ...options.podSpec },
    status: {
      containerStatuses: [],
      conditions: [condition('PodScheduled', 'False', reason, undefined, age)],
    },
  });

/** As the node's controller leaves a pod whose kubelet is silent. */
export const frozen = (since: number, options: PodOptions = {}) =>
  pod({
    ...options,
    conditions: [condition('Ready', 'False', undefined, undefined, since), ...(options.conditions ?? [])],
  });

export function node({
  conditions = [],
  metadata,
  spec,
  bootID = 'boot-1',
}: {
  conditions?: Json[];
  metadata?: Json;
  spec?: Json;
  bootID?: string;
} = {}) {
  const isUp = conditions.every(({ type }) => type !== 'Ready');
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'worker-1', uid: 'node-1', creationTimestamp: ago(90_000), ...metadata },
    spec,
    status: {
      nodeInfo: { bootID },
      conditions: isUp
        ? [condition('Ready', 'True', 'KubeletReady', undefined, 90_000), ...conditions]
        : conditions,
    },
  };
}

export const taints = (key: string, effect = 'NoSchedule') => ({ taints: [{ key, effect }] });
export const downNode = (since: number, spec?: Json, status = 'Unknown', message?: string) =>
  node({ spec, conditions: [condition('Ready', status, 'NodeStatusUnknown', message, since)] });

export const event = (reason: string, message: string, at = 25, about: Json = {}) => ({
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { name: `${reason}.${at}` },
  involvedObject: { kind: 'Pod', namespace: 'ci', name: 'runner-0', uid: 'pod-1', ...about },
  reason,
  message,
  firstTimestamp: ago(at),
  lastTimestamp: ago(at),
});
export const nodeEvent = (reason: string, message: string, at = 25) =>
  event(reason, message, at, { kind: 'Node', namespace: undefined, name: 'worker-1', uid: 'worker-1' });

export const recorded = (at: number, object: Json, type = 'MODIFIED') => ({ at: ago(at), type, object });

/** A name, an input, `state` or `state/cause`, and any other fields. A RegExp must match its field. */
export type Row = [string, Json[], string, Record<string, unknown>?];

export async function check(...[, objects, outcome, fields = {}]: Row): Promise<void> {
  const verdict = (await explainObjects(objects, NOW))[0]?.verdict;
  const [state, cause = null] = outcome.split('/');
  expect(differences(verdict, { state, cause })).toEqual([]);
  const matchers = Object.entries(fields).map(([field, value]) => [
    field,
    value instanceof RegExp ? expect.stringMatching(value) : value,
  ]);
  expect(verdict).toMatchObject(Object.fromEntries(matchers));
}
