import { LocalIndexCache } from '../../../shared/adapters/local-index-cache.ts';
import { memoryTable } from '../../../shared/adapters/memory-backend.ts';
import { MemoryQueue } from '../../../shared/adapters/memory-queue.ts';
import { QUEUE_NAMES } from '../../../shared/ports/queue.ts';

/** Short, so that a reader which forgets the next page is found out. */
const CHILDREN_IN_A_PAGE = 3;

/** The table that several processes share. Each opens a view of its own on it. */
export function sharedDatabase() {
  const table = memoryTable();
  const followers = new Set();

  /** A write waits for `beforeWrite`, and only then is compared with what is stored. */
  function open({ beforeWrite = async (_item) => {} } = {}) {
    const own = [];
    return {
      ...table,
      async put(given) {
        const item = JSON.parse(JSON.stringify(given));
        await beforeWrite(item);
        const [old, isStored] = await Promise.all([table.get(item), table.put(item)]);
        if (isStored) for (const follower of followers) follower.publish(item, old);
        return isStored;
      },
      async children(pk, after) {
        const { items } = await table.children(pk, after);
        return { items: items.slice(0, CHILDREN_IN_A_PAGE), more: items.length > CHILDREN_IN_A_PAGE };
      },
      async close() {
        for (const follower of own) followers.delete(follower);
      },
      /** Tells of every process's writes until the view is closed. */
      follow(follower) {
        own.push(follower);
        followers.add(follower);
      },
    };
  }
  return { open };
}

/** One process's `HostedBackend`. As on PostgreSQL, the table is shared and the queues die with the process. */
export function replicaBackend(table, clock, log) {
  const queues = Object.fromEntries(
    QUEUE_NAMES.map((name) => [name, new MemoryQueue({ batchSize: 1, concurrency: 64 }, clock, log)]),
  );
  return {
    table,
    place: 'explorer',
    queues,
    changes: {
      pollDelay: () => Infinity,
      cache: (index) => new LocalIndexCache(index),
      follow: table.follow,
    },
    elector: { isVacant: (leader, now) => !leader || leader.expiresAt <= now },
    sweepEveryMs: 1000,
    async consume(handlers, signal) {
      await Promise.all(QUEUE_NAMES.map((name) => queues[name].consume(handlers[name], signal)));
    },
  };
}
