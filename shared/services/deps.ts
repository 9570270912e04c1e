import { LRUCache } from 'lru-cache';
import type { LiveRead } from '../domain/facts/observe.ts';
import type { InstallationRecord } from '../domain/records/watcher.ts';
import type { Config } from '../domain/settings/types.ts';
import type { Variables } from '../domain/settings/variables.ts';
import type { KeyedLock } from '../lib/concurrency.ts';
import { keyedLock } from '../lib/concurrency.ts';
import { SECOND } from '../lib/time.ts';
import type { Backend } from '../ports/backend.ts';
import type { Clock, Skew } from '../ports/clock.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Log } from '../ports/log.ts';
import type { Metrics } from '../ports/metrics.ts';
import type { Store } from '../store/store.ts';
import { openStore } from '../store/store.ts';
import { installationOf } from './installation.ts';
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
  metrics: Metrics;
  /** The tokens, and the values for any `${NAME}` left in the sinks' settings. */
  secrets(): Promise<Variables>;
}

/** All that a function is given. */
export interface Deps
  extends Omit<Host, 'backend'>,
    Pick<Backend, 'queues' | 'elector' | 'queueLagMs' | 'sockets' | 'storageFault'> {
  /** `config` never changes. Each task, each request and each round of a wait begins with the newest that is here. */
  liveConfig: LiveConfig;
  store: Store;
  installation(): Promise<InstallationRecord>;
  status: StatusCache;
  nodes: NodeReader;
  /** Since when clients have been able to renew: the service's start, or the end of the table's last outage. */
  upSince(): number;
  /** Held, by pod, while its label and annotations are changed. */
  marking: KeyedLock;
  /** Live reads of pods that the table cannot vouch for, shared by all who ask within a second. */
  staleReads: LRUCache<string, Promise<LiveRead>>;
}

export function createDeps({ backend, ...host }: Host): Deps {
  const { config, cluster, clock, log } = host;
  const { queues, elector, queueLagMs, sockets, storageFault } = backend;
  const store = openStore(backend, config.cluster, clock);
  const status = statusCache(store, clock, host.skew, storageFault);
  const nodes = nodeReader(store, status, cluster, clock, log);
  return {
    ...host,
    liveConfig: new LiveConfig(config),
    queues,
    elector,
    queueLagMs,
    sockets,
    storageFault,
    store,
    installation: installationOf(store, backend, config.cluster, clock),
    status,
    nodes,
    upSince: () => Math.max(host.startedAt ?? 0, backend.recoveredAt?.() ?? 0),
    marking: keyedLock(),
    staleReads: new LRUCache({ max: 1000, ttl: SECOND }),
  };
}

export const withNewestConfig = <D extends Deps>(deps: D): D =>
  deps.config === deps.liveConfig.current ? deps : { ...deps, config: deps.liveConfig.current };
