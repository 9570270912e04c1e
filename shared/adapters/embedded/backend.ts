import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { DiskFullError } from '../../lib/errors.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { Messages } from '../../ports/queue.ts';
import { QUEUE_NAMES } from '../../ports/queue.ts';
import { LocalIndexCache } from '../local-index-cache.ts';
import { MemoryQueue } from '../memory-queue.ts';
import { checkTable } from './integrity.ts';
import { LmdbTable } from './lmdb-table.ts';
import { obstacleToWriting, ROOM_TO_RESUME } from './room.ts';

/** LMDB in a folder, and queues in memory. What a crash takes from the queues is still pending in the table. */
export function embeddedBackend(folder: string, clock: Clock, log: Log): HostedBackend {
  checkTable(folder);
  const queues = {
    observations: new MemoryQueue<Messages['observations']>({ batchSize: 64, concurrency: 8 }, clock, log),
    reap: new MemoryQueue<Messages['reap']>({ batchSize: 1, concurrency: 64 }, clock, log),
    alerts: new MemoryQueue<Messages['alerts']>({ batchSize: 1, concurrency: 1000 }, clock, log),
  };
  // Work that cannot be recorded is not begun: no pod is deleted, and no alert is sent over and over.
  const table = new LmdbTable(folder, () => {
    for (const name of QUEUE_NAMES) queues[name].setPaused(true);
    log.error(
      'the disk is full or cannot be written; nothing is stored, deleted or sent until there is room',
      { data: folder },
    );
  });
  const resume = () => {
    if (!table.isFull) return;
    table.resume();
    for (const name of QUEUE_NAMES) queues[name].setPaused(false);
    log.info('the disk has room again', { data: folder });
  };
  const lookForRoom = async (signal: AbortSignal) => {
    for (; !signal.aborted; await clock.sleep(SECOND, signal))
      if (table.isFull && !obstacleToWriting(folder, ROOM_TO_RESUME)) resume();
  };
  const expire = async (signal: AbortSignal) => {
    while (!signal.aborted) {
      await table
        .removeExpired(clock.now())
        // The file never shrinks, so where the table itself has filled the disk, this is the only room that comes.
        .then((removed) => removed > 0 && resume())
        .catch((error) => log.warn('cannot remove expired records', {}, error));
      await clock.sleep(MINUTE, signal);
    }
  };
  return {
    table,
    place: `${hostname()} ${resolve(folder)}`,
    queues,
    storageFault: () => (table.isFull ? new DiskFullError().message : undefined),
    // This process holds the folder's lock, so it hears of every write and its watcher has no rival.
    changes: { pollDelay: () => Infinity, cache: (index) => new LocalIndexCache(index) },
    elector: { isVacant: () => true },
    queueLagMs: 0,
    sweepEveryMs: SECOND,
    async consume(handlers, signal) {
      await Promise.all([
        ...QUEUE_NAMES.map((name) => queues[name].consume(handlers[name], signal)),
        expire(signal),
        lookForRoom(signal),
      ]);
    },
  };
}
