import { messageOf, UsageError } from '../../lib/errors.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { Messages } from '../../ports/queue.ts';
import { QUEUE_NAMES } from '../../ports/queue.ts';
import { MemoryQueue } from '../memory-queue.ts';
import type { Address } from './address.ts';
import { Database } from './database.ts';
import { HeardIndexCache } from './heard-index-cache.ts';
import { Listener } from './listener.ts';
import { PostgresTable } from './postgres-table.ts';
import { migrate } from './schema.ts';

/** An overlap of two watchers is harmless, so the leader is replaced after two missed renewals and not three. */
const TAKES_OVER_EARLY = 5 * SECOND;

/** A table that replicas share, and queues in each one's memory. What a crash takes from those is pending in the table. */
export async function postgresBackend(address: Address, clock: Clock, log: Log): Promise<HostedBackend> {
  const database = new Database(address);
  const listener = new Listener(database);
  const table = new PostgresTable(database, () => listener.close());
  try {
    await migrate(database);
    await listener.allHeard();
  } catch (error) {
    await table.close();
    throw error instanceof UsageError
      ? error
      : new UsageError(
          `cannot use the database at ${address.place}: ${messageOf(error)}. Try podvigil doctor.`,
        );
  }

  const queues = {
    // Few at a time, since requests wait for the same connections.
    observations: new MemoryQueue<Messages['observations']>({ batchSize: 8, concurrency: 8 }, clock, log),
    reap: new MemoryQueue<Messages['reap']>({ batchSize: 1, concurrency: 32 }, clock, log),
    alerts: new MemoryQueue<Messages['alerts']>({ batchSize: 1, concurrency: 1000 }, clock, log),
  };
  let isAway = false;
  let backAt = 0;
  // Messages wait out an outage, and do not use up their attempts on it.
  const setAway = (away: boolean) => {
    isAway = away;
    for (const name of QUEUE_NAMES) queues[name].setPaused(away);
  };
  const fields = { database: address.place };
  database.onFailure = (error) => {
    if (isAway) return;
    setAway(true);
    // The open waits would hear nothing more. Their next read fails, and their clients can then ask another replica.
    listener.wakeAll();
    log.error('the database is away; nothing is stored, deleted or sent until it is back', fields, error);
  };
  const resume = () => {
    if (!isAway) return;
    backAt = clock.now();
    setAway(false);
    log.info('the database is back', fields);
  };
  // This also finds out a listening connection that has died in silence.
  const probe = async (signal: AbortSignal) => {
    for (; !signal.aborted; await clock.sleep(SECOND, signal))
      await listener.allHeard().then(resume, () => {});
  };
  const expire = async (signal: AbortSignal) => {
    while (!signal.aborted) {
      const more = await table
        .removeExpired(clock.now())
        .catch((error) => log.warn('cannot remove expired records', {}, error));
      if (!more) await clock.sleep(MINUTE, signal);
    }
  };

  return {
    table,
    place: address.place,
    queues,
    recoveredAt: () => (isAway ? clock.now() : backAt),
    changes: {
      pollDelay: () => Infinity,
      cache: (index) => new HeardIndexCache(index, listener),
      follow: (follower) => listener.follow(follower),
      allHeard: () => listener.allHeard(),
    },
    elector: { isVacant: (leader, now) => !leader || leader.expiresAt - TAKES_OVER_EARLY <= now },
    queueLagMs: 0,
    sweepEveryMs: SECOND,
    async consume(handlers, signal) {
      await Promise.all([
        ...QUEUE_NAMES.map((name) => queues[name].consume(handlers[name], signal)),
        expire(signal),
        probe(signal),
      ]);
    },
  };
}
