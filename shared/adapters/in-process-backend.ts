import { MINUTE, SECOND } from '../lib/time.ts';
import type { HostedBackend } from '../ports/backend.ts';
import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';
import { type Messages, QUEUE_NAMES } from '../ports/queue.ts';
import { LocalIndexCache } from './local-index-cache.ts';
import { MemoryQueue } from './memory-queue.ts';

interface Options {
  observationsPerBatch: number;
  reapsAtOnce: number;
  /** Returns whether more have expired than it removed. */
  removeExpired(): Promise<boolean>;
  /** Called every second, to notice that an outage has begun or ended. */
  probe(): unknown;
}

/**
 * The half of a backend that runs in `serve`'s own process: queues in memory, and the table's upkeep. What a crash takes
 * from the queues is still pending in the table.
 */
export function inProcessBackend(options: Options, clock: Clock, log: Log) {
  const queue = <Message>(batchSize: number, concurrency: number) =>
    new MemoryQueue<Message>({ batchSize, concurrency }, clock, log);
  const queues = {
    observations: queue<Messages['observations']>(options.observationsPerBatch, 8),
    reap: queue<Messages['reap']>(1, options.reapsAtOnce),
    alerts: queue<Messages['alerts']>(1, 1000),
    ci: queue<Messages['ci']>(1, 20),
  };
  const probe = async (signal: AbortSignal) => {
    for (; !signal.aborted; await clock.sleep(SECOND, signal)) await options.probe();
  };
  const expire = async (signal: AbortSignal) => {
    while (!signal.aborted) {
      const more = await options
        .removeExpired()
        .catch((error) => log.warn('cannot remove expired records', {}, error));
      if (!more) await clock.sleep(MINUTE, signal);
    }
  };
  const consume: HostedBackend['consume'] = async (handlers, signal) => {
    await Promise.all([
      ...QUEUE_NAMES.map((name) => queues[name].consume(handlers[name], signal)),
      expire(signal),
      probe(signal),
    ]);
  };
  // A process that has its table to itself hears of every write, and its watcher has no rival.
  const alone: Pick<HostedBackend, 'changes' | 'elector'> = {
    changes: { pollDelay: () => Infinity, cache: (index) => new LocalIndexCache(index) },
    elector: { isVacant: () => true },
  };
  return {
    hosting: { ...alone, queues, queueLagMs: 0, sweepEveryMs: SECOND, consume },
    /** Work that cannot be recorded is not begun: no pod is deleted, no alert is repeated, and no attempt is used up. */
    setPaused(paused: boolean): void {
      for (const name of QUEUE_NAMES) queues[name].setPaused(paused);
    },
  };
}
