import type { Context } from 'aws-lambda';
import type { Config } from './config/types.ts';
import type { Variables } from './config/variables.ts';
import type { Cluster } from './kube/cluster.ts';
import type { Log } from './log.ts';
import type { Metrics } from './metrics.ts';
import type { Queues } from './queue/queue.ts';
import type { Store } from './store/store.ts';
import type { Clock } from './time.ts';

/** All that a function is given. Lambda and `podvigil serve` differ only in what they put here. */
export interface Deps {
  config: Config;
  store: Store;
  queues: Queues;
  cluster: Cluster;
  clock: Clock;
  log: Log;
  metrics: Metrics;
  /** The tokens, and the values for any `${NAME}` left in the sinks' settings. */
  secrets(): Promise<Variables>;
}

/** Lambda's context. In one process there is no time limit, and `signal` says when to stop instead. */
export interface Invocation extends Context {
  signal?: AbortSignal;
}
