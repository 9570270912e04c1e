import { KubeError } from '../../shared/lib/errors.ts';

const RESOURCES = { Pod: 'pods', Node: 'nodes', Event: 'events', Job: 'jobs' };

const keyOf = ({ kind, metadata }) => `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;
const isIn = ({ resource, namespace }, { kind, metadata }) =>
  RESOURCES[kind] === resource && (!namespace || metadata.namespace === namespace);
const merged = (values, patch) =>
  Object.fromEntries(Object.entries({ ...values, ...patch }).filter(([, value]) => value !== null));

/**
 * The `Cluster` port in memory. Unlike a playback it keeps podvigil's patches, and the versions of the objects that it
 * starts with, so a stored checkpoint holds on it. `deleted` has each pod that podvigil deleted, as it was then.
 */
export function memoryCluster(clock, { objects: initial = [], resourceVersion = 1, log = '' } = {}) {
  const objects = new Map(initial.map((object) => [keyOf(object), object]));
  const changes = initial
    .map((object) => ({ type: 'MODIFIED', object }))
    .sort((a, b) => a.object.metadata.resourceVersion - b.object.metadata.resourceVersion);
  const watchers = new Set();
  let version = Number(resourceVersion);

  const find = (kind, namespace, name) => objects.get(keyOf({ kind, metadata: { namespace, name } }));
  function write(type, given) {
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(++version) } };
    if (type === 'DELETED') objects.delete(keyOf(object));
    else objects.set(keyOf(object), object);
    changes.push({ type, object });
    for (const wake of watchers) wake();
  }
  function podAt({ namespace, name, uid }, resourceVersion) {
    const pod = find('Pod', namespace, name);
    if (!pod) throw new KubeError('not found', 404);
    if (pod.metadata.uid !== uid || pod.metadata.resourceVersion !== resourceVersion)
      throw new KubeError('the precondition failed', 409);
    return pod;
  }
  async function* follow(scope, from, signal) {
    let wake = () => {};
    const listener = () => wake();
    watchers.add(listener);
    signal.addEventListener('abort', listener);
    try {
      for (let seen = from; !signal.aborted; ) {
        if (seen >= version) {
          await new Promise((resolve) => {
            wake = resolve;
          });
          continue;
        }
        const batch = changes.filter(
          ({ object }) => object.metadata.resourceVersion > seen && isIn(scope, object),
        );
        seen = version;
        yield [...batch, { type: 'BOOKMARK', object: { metadata: { resourceVersion: String(seen) } } }];
      }
    } finally {
      watchers.delete(listener);
      signal.removeEventListener('abort', listener);
    }
  }

  const cluster = {
    deleted: [],
    find,
    all: (kind) => [...objects.values()].filter((object) => object.kind === kind),
    put: (object) => write(objects.has(keyOf(object)) ? 'MODIFIED' : 'ADDED', object),
    remove(object) {
      const deletion = {
        deletionTimestamp: new Date(clock.now()).toISOString(),
        deletionGracePeriodSeconds: 0,
      };
      write('DELETED', { ...object, metadata: { ...object.metadata, ...deletion } });
    },

    async ping() {},
    list: async (scope, limit) => ({
      // A limit of 1 only asks for the version.
      items: limit === 1 ? [] : [...objects.values()].filter((object) => isIn(scope, object)),
      resourceVersion: String(version),
    }),
    watch: async (scope, from, signal) => follow(scope, Number(from), signal),
    getPod: async (namespace, name) => find('Pod', namespace, name),
    getNode: async (name) => find('Node', undefined, name),
    getJob: async (namespace, name) => find('Job', namespace, name),
    async deletePod(ref, resourceVersion) {
      const pod = podAt(ref, resourceVersion);
      cluster.deleted.push(pod);
      cluster.remove(pod);
    },
    async patchPod(ref, resourceVersion, patch) {
      const { metadata, ...pod } = podAt(ref, resourceVersion);
      const [labels, annotations] = ['labels', 'annotations'].map((part) =>
        merged(metadata[part], patch[part]),
      );
      cluster.put({ ...pod, metadata: { ...metadata, labels, annotations } });
    },
    readLog: async () => log,
    async createEvent(namespace, event) {
      if (find('Event', namespace, event.metadata.name)) throw new KubeError('it already exists', 409);
      cluster.put({ ...event, kind: 'Event', metadata: { ...event.metadata, namespace } });
    },
    async reviewToken() {},
    reviewAccess: async () => false,
  };
  return cluster;
}
