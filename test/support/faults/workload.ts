import { ignoreNotFound, status, times } from '../kubelet.ts';

const MAX_PODS = 24;

const stateOf = ({ metadata, status: { phase } }) =>
  phase === 'Failed'
    ? 'failed'
    : metadata.deletionTimestamp
      ? 'terminating'
      : phase === 'Running'
        ? 'ready'
        : 'starting';

/** Keeps pods coming and going, and keeps its own account of what it did to them. */
export async function startWorkload({ kubelet, plane }, { pick }) {
  /** The pods that nobody but the workload may delete, by name. */
  const living = new Map();
  /** How often each UID has failed: a restore can give a pod a second life. */
  const failures = new Map();
  const list = async () => (await plane.kube('GET', kubelet.pods)).items;
  let made = 0;
  let cordoned = false;

  const note = (pod) => living.set(pod.metadata.name, pod);
  const create = async (initial, name = `pod-${++made}`) => note(await kubelet.create(name, initial));
  const isStanding = ({ metadata }) => metadata.name.startsWith('standing');
  const withOne = (state, act) => async () => {
    const pod = pick([...living.values()].filter((each) => !isStanding(each) && stateOf(each) === state));
    await (pod ? act(pod.metadata) : create(status.ready()));
  };
  const remove = async ({ name }) => {
    living.delete(name);
    await kubelet.delete(name);
  };
  const fail = withOne('ready', async ({ name, uid }) => {
    living.delete(name);
    failures.set(uid, (failures.get(uid) ?? 0) + 1);
    await kubelet.set(name, status.failed());
  });
  const grow = (initial) => () => (living.size < MAX_PODS ? create(initial()) : fail());
  const steps = [
    grow(status.ready),
    grow(status.ready),
    grow(status.waiting),
    withOne('starting', async ({ name }) => note(await kubelet.set(name, status.ready()))),
    withOne('ready', async ({ name }) => note(await kubelet.delete(name, 900))),
    withOne('terminating', remove),
    withOne('ready', async (pod) => {
      await remove(pod);
      await create(status.ready(), pod.name);
    }),
    async () => {
      const { name, labels } = pick([...living.values()].filter(isStanding)).metadata;
      const app = labels.app === 'runner' ? 'other' : 'runner';
      note(await kubelet.patch(name, { metadata: { labels: { app } } }));
    },
    () => {
      cordoned = !cordoned;
      return kubelet.patchNode(kubelet.node, { spec: { unschedulable: cordoned } });
    },
  ];
  await times(9, (i) => create(status.ready(), i < 3 ? `standing-${i}` : undefined), 1);

  return {
    failures,
    /** A few changes, one of which is owed an alert and a reap. */
    async churn() {
      for (let i = 0; i < 4; i++) await pick(steps)();
      await fail();
    },
    /**
     * An API server that is killed in mid-delete can leave the pod marked and still there. On a real node the
     * kubelet then removes it.
     */
    async finishDeletes() {
      for (const pod of await list())
        if (stateOf(pod) === 'failed' && pod.metadata.deletionTimestamp)
          await kubelet.delete(pod.metadata.name).catch(ignoreNotFound);
    },
    /** For after a restore. */
    async startOver() {
      living.clear();
      for (const pod of await list()) if (stateOf(pod) !== 'failed') note(pod);
      cordoned = (await plane.kube('GET', `/api/v1/nodes/${kubelet.node}`)).spec.unschedulable === true;
    },
    living: () => [...living.values()].map(({ metadata }) => metadata.uid).sort(),
    existing: async () => (await list()).map(({ metadata }) => metadata.uid).sort(),
    /** What the pool's listing should say, from the cluster itself. */
    pool: async () =>
      (await list())
        .filter(({ metadata }) => metadata.labels.app === 'runner')
        .map((pod) => describe({ ...pod.metadata, state: stateOf(pod), risk: cordoned }))
        .sort(),
  };
}

export const describe = ({ name, uid, state, risk }) =>
  `${name} ${uid} ${state}${risk && state === 'ready' ? ' at risk' : ''}`;
