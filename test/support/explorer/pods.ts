import { exited, NOW, node, pod, waiting } from '../objects.ts';

export const START = Date.parse(NOW);
export const PLACES = [
  { namespace: 'ci', name: 'runner-0', node: 'worker-0' },
  { namespace: 'ci', name: 'runner-1', node: 'worker-1' },
  { namespace: 'ml', name: 'runner-2', node: 'worker-1' },
];

/** What a pod can be, with the verdict that it is owed. `ago` is in seconds before `START`. */
export const FATES = {
  ready: { state: 'ready', cause: null, options: () => ({}) },
  stuck: {
    state: 'stuck',
    cause: 'image-pull',
    options: () => ({ state: waiting('InvalidImageName', 'invalid reference format') }),
  },
  failed: {
    state: 'failed',
    cause: 'oom-killed',
    options: (ago) => ({ phase: 'Failed', state: exited(137, 'OOMKilled', ago, 1) }),
  },
  evicted: {
    state: 'failed',
    cause: 'evicted',
    options: (ago) => ({
      phase: 'Failed',
      state: exited(137, 'Error', ago, 1),
      status: { reason: 'Evicted', message: 'The node was low on resource: memory.' },
    }),
  },
};

/** Plays the kubelets and the controllers, and remembers every pod that there has been, by UID. */
export function createPods(cluster, clock) {
  const lives = new Map();
  const secondsAgo = () => (START - clock.now()) / 1000;
  const at = (place) => cluster.find('Pod', PLACES[place].namespace, PLACES[place].name);
  const lifeAt = (place) => lives.get(at(place)?.metadata.uid);

  function write(life, fate, metadata) {
    life.fate = fate;
    const options = { ...FATES[fate].options(secondsAgo()), age: life.age, podSpec: { nodeName: life.node } };
    cluster.put(pod({ ...options, metadata }));
  }
  function create(place, fate, age = secondsAgo()) {
    const { namespace, name } = PLACES[place];
    const life = { ...PLACES[place], uid: `pod-${lives.size}`, age };
    lives.set(life.uid, life);
    write(life, fate, { namespace, name, uid: life.uid, labels: { app: 'runner' } });
  }
  const setNode = (name, unschedulable) =>
    cluster.put(node({ metadata: { name, uid: name }, spec: { unschedulable } }));

  for (const name of new Set(PLACES.map((place) => place.node))) setNode(name, false);
  for (const place of PLACES.keys()) create(place, 'ready', 3600);

  return {
    lives,
    lifeAt,
    objectOf: (life) =>
      [cluster.find('Pod', life.namespace, life.name)].find((each) => each?.metadata.uid === life.uid),
    isCordoned: (name) => cluster.find('Node', undefined, name).spec.unschedulable,
    die(place, fate) {
      if (lifeAt(place)?.fate === 'ready') write(lifeAt(place), fate, at(place).metadata);
    },
    recover() {
      for (const place of PLACES.keys())
        if (lifeAt(place)?.fate === 'stuck') write(lifeAt(place), 'ready', at(place).metadata);
    },
    /** A namesake takes the place. A pod that is still ready is evicted first. */
    replace(place, fate) {
      const life = lifeAt(place);
      if (life?.fate === 'stuck') return;
      if (life?.fate === 'ready') write(life, 'evicted', at(place).metadata);
      if (life) {
        cluster.remove(at(place));
        life.wasRemoved = true;
      }
      create(place, fate);
    },
    edit(place, part, key, value) {
      const object = at(place);
      if (!object) return;
      const values = JSON.parse(JSON.stringify({ ...object.metadata[part], [key]: value }));
      cluster.put({ ...object, metadata: { ...object.metadata, [part]: values } });
    },
    setNode,
  };
}
