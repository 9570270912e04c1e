import { setMaxListeners } from 'node:events';
import { createHandler as createApi } from '../../functions/api/handler.ts';
import { createHandler as createClassify } from '../../functions/classify/handler.ts';
import { createHandler as createNotify } from '../../functions/notify/handler.ts';
import { createHandler as createReap } from '../../functions/reap/handler.ts';
import { createHandler as createSweep } from '../../functions/sweep/handler.ts';
import { createHandler as createWatcher } from '../../functions/watcher/handler.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import type { Variables } from '../../shared/domain/settings/variables.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { isLoopback } from '../../shared/lib/loopback.ts';
import { type Clock, SECOND, sleep } from '../../shared/lib/time.ts';
import type { Assets } from '../../shared/ports/assets.ts';
import { type Backend, invocation } from '../../shared/ports/backend.ts';
import type { Cluster } from '../../shared/ports/cluster.ts';
import type { Log } from '../../shared/ports/log.ts';
import { Metrics } from '../../shared/ports/metrics.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { isCaughtUp, readStatus } from '../../shared/services/status.ts';
import { openStore, SINGLETON_ID } from '../../shared/store/store.ts';
import { listen } from './http-server.ts';

export interface ServiceOptions {
  config: Config;
  cluster: Cluster;
  backend: Backend;
  host: string;
  port: number;
  clock: Clock;
  log: Log;
  variables: Variables;
  assets(): Promise<Assets>;
}

export interface Service {
  url: string;
  deps: Deps;
  /** Resolves with false if the table has not caught up in time. */
  caughtUp(withinMs: number): Promise<boolean>;
  stop(): Promise<void>;
}

const DRAIN_WITHIN = 10 * SECOND;

/** Hosts the six functions in one process, playing the parts of the scheduler, the event sources and the gateway. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { config, cluster, backend, host, port, clock, log, variables, assets } = options;
  if (!isLoopback(host) && !variables.PODVIGIL_TOKEN?.trim()) {
    throw new UsageError(
      `listening on ${host} needs PODVIGIL_TOKEN; without a token podvigil listens on loopback only.`,
    );
  }
  const store = openStore(backend.table, config.cluster, clock);
  const deps: Deps = {
    config,
    store,
    queues: backend.queues,
    cluster,
    clock,
    log,
    metrics: new Metrics(),
    secrets: async () => variables,
  };
  // This read refuses data of a newer format. What the last process knew of its own connection is void.
  await store.status.update(SINGLETON_ID, (status) =>
    store.exclusive ? { ...status, beat: status?.beat && { ...status.beat, connected: false } } : undefined,
  );
  await store.watcher.get(SINGLETON_ID);

  const server = await listen(createApi(deps, { withoutToken: 'loopback', assets }), host, port);
  const [producing, consuming] = [new AbortController(), new AbortController()];
  setMaxListeners(0, producing.signal, consuming.signal);
  const repeat = async (name: string, everyMs: number, run: () => Promise<unknown>) => {
    while (!producing.signal.aborted) {
      await run().catch((error) => log.error(`the ${name} failed and will run again`, {}, error));
      await sleep(everyMs, producing.signal);
    }
  };
  const [watcher, sweep] = [createWatcher(deps), createSweep(deps, backend.sweepEveryMs)];
  const consumers = backend.consume(
    { observations: createClassify(deps), reap: createReap(deps), alerts: createNotify(deps) },
    consuming.signal,
  );
  const producers = Promise.all([
    repeat('watcher', 2 * SECOND, () => watcher({}, invocation(producing.signal))),
    repeat('sweep', backend.sweepEveryMs, () => sweep({}, invocation(producing.signal))),
  ]);

  return {
    url: server.url,
    deps,
    async caughtUp(withinMs) {
      for (const deadline = performance.now() + withinMs; performance.now() < deadline; await sleep(20)) {
        if (isCaughtUp(await readStatus(deps), clock.now())) return true;
      }
      return false;
    },
    // The queues go on working until the watcher has saved its place.
    async stop() {
      producing.abort();
      const impatience = setTimeout(() => consuming.abort(), DRAIN_WITHIN);
      await Promise.all([server.close(), producers]);
      clearTimeout(impatience);
      consuming.abort();
      await consumers;
      await backend.table.close();
    },
  };
}
