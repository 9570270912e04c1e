import type { Context } from 'aws-lambda';
import type { Config } from '../domain/settings/types.ts';
import type { Variables } from '../domain/settings/variables.ts';
import type { Clock } from '../lib/time.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Log } from '../ports/log.ts';
import type { Metrics } from '../ports/metrics.ts';
import type { Queues } from '../ports/queue.ts';
import type { Store } from '../store/store.ts';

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
