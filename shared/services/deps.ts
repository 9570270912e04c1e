import type { Config } from '../domain/settings/types.ts';
import type { Variables } from '../domain/settings/variables.ts';
import type { KeyedLock } from '../lib/concurrency.ts';
import { keyedLock } from '../lib/concurrency.ts';
import type { Backend } from '../ports/backend.ts';
import type { Clock, Skew } from '../ports/clock.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Log } from '../ports/log.ts';
import { Metrics } from '../ports/metrics.ts';
import type { Store } from '../store/store.ts';
import { openStore } from '../store/store.ts';
import { LiveConfig } from './live-config.ts';
import type { NodeReader } from './nodes.ts';
import { nodeReader } from './nodes.ts';
import type { StatusCache } from './status.ts';
import { statusCache } from './status.ts';

/** What a host supplies. Lambda and `podvigil serve` differ only in what they put here. */
export interface Host {
  config: Config;
  backend: Backend;
  cluster: Cluster;
  /** The cluster's time, by way of `skew`. */
  clock: Clock;
  skew?: Skew;
  /** When the service came up, if it can have been down. */
  startedAt?: number;
  log: Log;
  /** The tokens, and the values for any `${NAME}` left in the sinks' settings. */
  secrets(): Promise<Variables>;
}

/** All that a function is given. */
export interface Deps
  extends Omit<Host, 'backend'>,
    Pick<Backend, 'queues' | 'elector' | 'barrier' | 'sockets' | 'storageFault'> {
  /** The one in force at each read. Keep it, or a pool of it, no longer than one task; a spread of `Deps` keeps it too. */
  readonly config: Config;
  liveConfig: LiveConfig;
  store: Store;
  status: StatusCache;
  nodes: NodeReader;
  metrics: Metrics;
  /** Since when clients have been able to renew: the service's start, or the end of the table's last outage. */
  upSince(): number;
  /** Held, by pod, while its label and annotations are changed. */
  protecting: KeyedLock;
}

export function createDeps({ backend, ...host }: Host): Deps {
  const { config, cluster, clock, log } = host;
  const { queues, elector, barrier, sockets, storageFault } = backend;
  const store = openStore(backend, config.cluster, clock);
  const status = statusCache(store, clock, host.skew, storageFault);
  const nodes = nodeReader(store, status, cluster, clock, log);
  const liveConfig = new LiveConfig(config);
  return {
    ...host,
    get config() {
      return liveConfig.current;
    },
    liveConfig,
    queues,
    elector,
    barrier,
    sockets,
    storageFault,
    store,
    status,
    nodes,
    metrics: new Metrics(),
    upSince: () => Math.max(host.startedAt ?? 0, backend.recoveredAt?.() ?? 0),
    protecting: keyedLock(),
  };
}
