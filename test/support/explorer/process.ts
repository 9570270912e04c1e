import { reloadConfig } from '../../../server/reload.ts';
import { createLog } from '../../../shared/adapters/json-log.ts';
import { configFrom } from '../../../shared/config/load.ts';
import { apiAt } from '../cli.ts';
import { startOnLoopback } from '../service.ts';
import { replicaBackend } from './database.ts';

const log = createLog(() => {});

/** The table and the cluster of a process that has died refuse its calls. */
const whileAlive = (host, port, calls) => ({
  ...port,
  ...Object.fromEntries(calls.map((call) => [call, async (...args) => host.alive() ?? port[call](...args)])),
});

/** A read is answered late, so that it may be outdated. A write arrives late, and its answer too. */
function slowCluster(host, cluster) {
  const late =
    (call, isWrite) =>
    async (...args) => {
      const label = `${call} ${args[0].name ?? args.join('/')}`;
      if (isWrite) await host.gate(`sends ${label}`);
      else host.alive();
      return cluster[call](...args).finally(() => host.gate(`hears of ${label}`));
    };
  return {
    ...whileAlive(host, cluster, ['ping', 'list', 'getJob', 'readLog', 'createEvent']),
    getPod: late('getPod'),
    getNode: late('getNode'),
    patchPod: late('patchPod', true),
    deletePod: late('deletePod', true),
    async watch(scope, version, signal) {
      host.alive();
      const batches = await cluster.watch(scope, version, signal);
      return (async function* () {
        for await (const batch of batches) {
          if (batch.some(({ type }) => type !== 'BOOKMARK'))
            await host.gate(`reads its watch of ${scope.resource}`);
          yield batch;
        }
      })();
    },
  };
}

/** One `serve`, with a gate before each write, each message and each answer of the cluster. */
export async function startProcess(name, settings, { scheduler, database, cluster, sent }) {
  const host = scheduler.host(name);
  const { clock } = host;
  const table = database.open({ beforeWrite: ({ pk, version }) => host.gate(`writes ${pk} v${version}`) });
  const backend = replicaBackend(
    whileAlive(host, table, ['get', 'getMany', 'children', 'query']),
    clock,
    log,
  );
  const gated = (queue, handler) => async (event, context) => {
    const [{ body: task }] = event.Records;
    if (queue === 'observations' && task.stamp) sent.push(task);
    return host.gate(`takes ${task.type ?? ''} ${task.id ?? task.ref?.uid ?? ''} from ${queue}`).then(
      () => handler(event, context),
      () => ({ batchItemFailures: [] }),
    );
  };
  const consume = (handlers, signal) =>
    backend.consume(
      Object.fromEntries(Object.entries(handlers).map(([queue, handler]) => [queue, gated(queue, handler)])),
      signal,
    );
  const service = await scheduler.until(
    startOnLoopback({
      config: configFrom(settings),
      cluster: slowCluster(host, cluster),
      backend: { ...backend, consume },
      clock,
      log,
    }),
  );
  const api = apiAt(service.url);
  // The first request sets up the client and its connection, which would make it later than its place in the order.
  await api('GET /healthz');
  return {
    api,
    observeAgain: (observation) => backend.queues.observations.send([observation]),
    reload: (next) => reloadConfig(service.deps, () => configFrom(next)),
    stop: () => scheduler.until(service.stop()).finally(host.kill),
    crash: () => host.kill() ?? service.stop().catch(() => {}),
  };
}
