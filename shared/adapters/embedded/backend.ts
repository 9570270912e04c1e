import { HOUR, MINUTE, SECOND } from '../../lib/time.ts';
import type { HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { Tasks } from '../../ports/queue.ts';
import { QUEUE_NAMES } from '../../ports/queue.ts';
import { LmdbTable } from './lmdb-table.ts';
import { LocalIndexCache } from './local-index-cache.ts';
import { MemoryQueue } from './memory-queue.ts';

/** LMDB in a folder, and queues in memory. What a crash takes from the queues is still pending in the table. */
export function embeddedBackend(folder: string, clock: Clock, log: Log): HostedBackend {
  const table = new LmdbTable(folder);
  const queues = {
    observations: new MemoryQueue<Tasks['observations']>({ batchSize: 64, concurrency: 8 }, clock, log),
    reap: new MemoryQueue<Tasks['reap']>({ batchSize: 1, concurrency: 64 }, clock, log),
    alerts: new MemoryQueue<Tasks['alerts']>({ batchSize: 1, concurrency: 1000 }, clock, log),
  };
  const expire = async (signal: AbortSignal) => {
    while (!signal.aborted) {
      await table
        .removeExpired(clock.now())
        .catch((error) => log.warn('cannot remove expired records', {}, error));
      await clock.sleep(MINUTE, signal);
    }
  };
  return {
    table,
    queues,
    // This process holds the folder's lock, so it hears of every write and its watcher has no rival.
    changes: { pollDelay: () => Infinity, cache: (index) => new LocalIndexCache(index) },
    elector: { isVacant: () => true },
    // Flushing the queue already waits for the table.
    barrier: { repeatListAfterMs: HOUR, track() {}, async wait() {} },
    sweepEveryMs: SECOND,
    async consume(handlers, signal) {
      await Promise.all([
        ...QUEUE_NAMES.map((name) => queues[name].consume(handlers[name], signal)),
        expire(signal),
      ]);
    },
  };
}
