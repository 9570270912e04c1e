import { LocalIndexCache } from '../../shared/adapters/local-index-cache.ts';
import { MemoryQueue } from '../../shared/adapters/memory-queue.ts';
import { PermanentError } from '../../shared/lib/errors.ts';
import { QUEUE_NAMES } from '../../shared/ports/queue.ts';
import { INDEXES, MAX_ITEM_BYTES, projectsSummary } from '../../shared/ports/table.ts';

/** Short, so that a reader which forgets the next page is found out. */
const CHILDREN_IN_A_PAGE = 3;

const keyOf = ({ pk, sk }) => `${pk}\n${sk}`;
const by = (field) => (a, b) => (a[field] < b[field] ? -1 : 1);

/** The items that several processes share. Each opens a `Table` of its own on them. */
export function memoryDatabase() {
  const rows = new Map();
  const followers = new Set();
  const read = (key) => (rows.has(keyOf(key)) ? JSON.parse(rows.get(keyOf(key)).text) : undefined);
  const items = () => [...rows.values()].map(({ item }) => item);

  /** A write waits for `beforeWrite`, and only then is compared with what is stored. */
  function open({ beforeWrite = async (_item) => {} } = {}) {
    const own = [];
    return {
      indexes: INDEXES.filter((index) => index !== 'changed'),
      get: async (key) => read(key),
      getMany: async (keys) => keys.flatMap((key) => read(key) ?? []),
      async put(given) {
        const text = JSON.stringify(given);
        if (Buffer.byteLength(text) > MAX_ITEM_BYTES)
          throw new PermanentError(`the item ${given.pk} is larger than 400 KB`);
        const item = JSON.parse(text);
        await beforeWrite(item);
        const old = rows.get(keyOf(item))?.item;
        if ((old?.version ?? 0) !== item.version - 1) return false;
        rows.set(keyOf(item), { item, text });
        for (const follower of followers) follower.publish(JSON.parse(text), old);
        return true;
      },
      async children(pk, after = '') {
        const found = items()
          .filter((item) => item.pk === pk && item.sk > after)
          .sort(by('sk'));
        return {
          items: found.slice(0, CHILDREN_IN_A_PAGE).map(read),
          more: found.length > CHILDREN_IN_A_PAGE,
        };
      },
      async query(index, partition, { above = '', below = '\uffff', descending = false, limit }) {
        const found = items()
          .filter(({ indexes }) => indexes[index]?.partition === partition)
          .map(({ pk, sk, indexes, brief, expiresAt }) => ({
            pk,
            sk,
            sort: indexes[index].sort,
            brief: projectsSummary(index) ? structuredClone(brief) : undefined,
            expiresAt,
          }))
          .filter(({ sort }) => sort > above && sort < below)
          .sort(by('sort'));
        if (descending) found.reverse();
        return { items: found.slice(0, limit), more: found.length > limit };
      },
      async *scan() {
        yield* items().map(read);
      },
      async close() {
        for (const follower of own) followers.delete(follower);
      },
      /** Tells of every process's writes until the table is closed. */
      follow(follower) {
        own.push(follower);
        followers.add(follower);
      },
    };
  }
  return { open };
}

/** One process's `HostedBackend`. As on PostgreSQL, the table is shared and the queues die with the process. */
export function memoryBackend(table, clock, log) {
  const queues = Object.fromEntries(
    QUEUE_NAMES.map((name) => [name, new MemoryQueue({ batchSize: 1, concurrency: 64 }, clock, log)]),
  );
  return {
    table,
    queues,
    changes: {
      pollDelay: () => Infinity,
      cache: (index) => new LocalIndexCache(index),
      follow: table.follow,
    },
    elector: { isVacant: (leader, now) => !leader || leader.expiresAt <= now },
    barrier: { repeatListAfterMs: 3_600_000, track() {}, async wait() {} },
    sweepEveryMs: 1000,
    async consume(handlers, signal) {
      await Promise.all(QUEUE_NAMES.map((name) => queues[name].consume(handlers[name], signal)));
    },
  };
}
