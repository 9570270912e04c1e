import { type Clock, MINUTE, SECOND, sleep } from '../../lib/time.ts';
import type { Backend } from '../../ports/backend.ts';
import type { Log } from '../../ports/log.ts';
import type { Tasks } from '../../ports/queue.ts';
import { LmdbTable } from './lmdb-table.ts';
import { MemoryQueue } from './memory-queue.ts';

/** LMDB in a folder, and queues in memory. What a crash takes from the queues, the table still knows to be owed. */
export function embeddedBackend(folder: string, clock: Clock, log: Log): Backend {
  const table = new LmdbTable(folder);
  const queues = {
    observations: new MemoryQueue<Tasks['observations']>({ batchSize: 64, concurrency: 8 }, log),
    reap: new MemoryQueue<Tasks['reap']>({ batchSize: 1, concurrency: 64 }, log),
    alerts: new MemoryQueue<Tasks['alerts']>({ batchSize: 1, concurrency: 1000 }, log),
  };
  const expire = async (signal: AbortSignal) => {
    while (!signal.aborted) {
      await table
        .removeExpired(clock.now())
        .catch((error) => log.warn('cannot remove expired records', {}, error));
      await sleep(MINUTE, signal);
    }
  };
  return {
    table,
    queues,
    sweepEveryMs: SECOND,
    async consume(handlers, signal) {
      await Promise.all([
        queues.observations.consume(handlers.observations, signal),
        queues.reap.consume(handlers.reap, signal),
        queues.alerts.consume(handlers.alerts, signal),
        expire(signal),
      ]);
    },
  };
}
