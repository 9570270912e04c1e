import type { Config } from '../domain/settings/types.ts';
import type { Variables } from '../domain/settings/variables.ts';
import type { Backend } from '../ports/backend.ts';
import type { Clock } from '../ports/clock.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Log } from '../ports/log.ts';
import { Metrics } from '../ports/metrics.ts';
import type { Store } from '../store/store.ts';
import { openStore } from '../store/store.ts';
import { NodeReader } from './nodes.ts';
import { StatusCache } from './status.ts';

/** What a host supplies. Lambda and `podvigil serve` differ only in what they put here. */
export interface Host {
  config: Config;
  backend: Backend;
  cluster: Cluster;
  clock: Clock;
  log: Log;
  /** The tokens, and the values for any `${NAME}` left in the sinks' settings. */
  secrets(): Promise<Variables>;
}

/** All that a function is given. */
export interface Deps extends Omit<Host, 'backend'>, Pick<Backend, 'queues' | 'elector' | 'barrier'> {
  store: Store;
  status: StatusCache;
  nodes: NodeReader;
  metrics: Metrics;
}

export function createDeps({ config, backend, cluster, clock, log, secrets }: Host): Deps {
  const { queues, elector, barrier } = backend;
  const store = openStore(backend, config.cluster, clock);
  const status = new StatusCache(store, clock);
  const nodes = new NodeReader({ store, status, cluster, clock, log });
  return {
    config,
    cluster,
    clock,
    log,
    secrets,
    queues,
    elector,
    barrier,
    store,
    status,
    nodes,
    metrics: new Metrics(),
  };
}
