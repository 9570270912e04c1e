import { randomBytes } from 'node:crypto';

/** Plays the kubelet, which the test control plane lacks, by patching statuses as a real one writes them. */

export const ago = (ms = 0) => new Date(Date.now() - ms).toISOString().replace(/\.\d+Z$/, 'Z');
export const unique = (prefix) => `${prefix}-${randomBytes(4).toString('hex')}`;
export const ignoreNotFound = (error) => (error.status === 404 ? undefined : Promise.reject(error));

const container = (state, more = {}) => ({
  name: 'runner',
  image: 'runner:1',
  imageID: '',
  ready: false,
  restartCount: 0,
  state,
  ...more,
});
const condition = (type, status, more = {}) => ({ type, status, lastTransitionTime: ago(), ...more });
const exit = ({ code = 1, reason = 'Error', message = undefined, since = 0 } = {}) => ({
  terminated: { exitCode: code, reason, message, startedAt: ago(since + 60_000), finishedAt: ago(since) },
});

export const status = {
  container,
  condition,
  exit,
  ready: (more = {}) => ({
    phase: 'Running',
    podIP: '192.0.2.10',
    conditions: [condition('Ready', 'True')],
    containerStatuses: [container({ running: { startedAt: ago(5000) } }, { ready: true, ...more })],
  }),
  unready: () => ({
    ...status.ready({ ready: false }),
    conditions: [condition('Ready', 'False', { reason: 'ContainersNotReady' })],
  }),
  waiting: (reason = 'ContainerCreating', message = undefined) => ({
    phase: 'Pending',
    conditions: [
      condition('Ready', 'False', {
        reason: 'ContainersNotReady',
        message: 'containers with unready status: [runner]',
      }),
    ],
    containerStatuses: [container({ waiting: { reason, message } })],
  }),
  failed: (how = {}) => ({
    phase: 'Failed',
    conditions: [condition('Ready', 'False', { reason: 'PodFailed' })],
    containerStatuses: [container(exit(how))],
  }),
  succeeded: () => ({
    phase: 'Succeeded',
    conditions: [condition('Ready', 'False', { reason: 'PodCompleted' })],
    containerStatuses: [container(exit({ code: 0, reason: 'Completed' }))],
  }),
  /** Any of the above, with a disruption condition beside its own. */
  disrupted: (base, reason, type = 'DisruptionTarget', message = undefined) => ({
    ...base,
    conditions: [...base.conditions, condition(type, 'True', { reason, message })],
  }),
};

/** Runs `work` for 0 to count - 1, a few at a time. */
export async function times(count, work, width = 16) {
  const results = new Array(count);
  let next = 0;
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (let i = next++; i < count; i = next++) results[i] = await work(i);
    }),
  );
  return results;
}

/** A fresh namespace with one Ready node. */
export async function createKubelet(kube) {
  const namespace = unique('ns');
  const pods = `/api/v1/namespaces/${namespace}/pods`;

  const kubelet = {
    namespace,
    pods,
    node: '',
    async addNode(name = unique('node')) {
      await kube('POST', '/api/v1/nodes', {
        metadata: { name },
        status: {
          nodeInfo: { bootID: 'boot-1' },
          conditions: [condition('Ready', 'True', { lastTransitionTime: ago(3_600_000) })],
        },
      });

      return name;
    },
    setNodeReady: (name, value, since = 0) =>
      kube('PATCH', `/api/v1/nodes/${name}/status`, {
        status: { conditions: [condition('Ready', value, { lastTransitionTime: ago(since) })] },
      }),
    reboot: (name) =>
      kube('PATCH', `/api/v1/nodes/${name}/status`, { status: { nodeInfo: { bootID: unique('boot') } } }),
    patchNode: (name, patch) => kube('PATCH', `/api/v1/nodes/${name}`, patch),
    deleteNode: (name) => kube('DELETE', `/api/v1/nodes/${name}`),

    /** With no status it stays Pending. */
    async create(name, initial = undefined, { metadata = {}, spec = {}, node = kubelet.node } = {}) {
      const pod = await kube('POST', pods, {
        metadata: { name, ...metadata, labels: { app: 'runner', ...metadata.labels } },
        spec: {
          nodeName: node,
          restartPolicy: 'Never',
          containers: [{ name: 'runner', image: 'runner:1' }],
          ...spec,
        },
      });
      return initial ? kubelet.set(name, initial) : pod;
    },
    set: (name, next) => kube('PATCH', `${pods}/${name}/status`, { status: next }),
    patch: (name, patch) => kube('PATCH', `${pods}/${name}`, patch),
    delete: (name, gracePeriodSeconds = 0) => kube('DELETE', `${pods}/${name}`, { gracePeriodSeconds }),
    get: (name) => kube('GET', `${pods}/${name}`).catch(ignoreNotFound),
    names: async () => (await kube('GET', pods)).items.map((pod) => pod.metadata.name).sort(),
    events: async () => (await kube('GET', `/api/v1/namespaces/${namespace}/events`)).items,
    emit: ({ metadata: { name, uid } }, reason, message) =>
      kube('POST', `/api/v1/namespaces/${namespace}/events`, {
        metadata: { name: unique(name) },
        involvedObject: { kind: 'Pod', namespace, name, uid },
        type: 'Normal',
        reason,
        message,
        firstTimestamp: ago(),
        lastTimestamp: ago(),
        count: 1,
      }),
  };
  await kube('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  kubelet.node = await kubelet.addNode();
  return kubelet;
}
