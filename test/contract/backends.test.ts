import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hold } from '../../functions/api/waiting/hold.ts';
import { awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { sqsBackend } from '../../shared/adapters/aws/sqs-poller.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { memoryBackend } from '../../shared/adapters/memory-backend.ts';
import { cloudWatchMetrics } from '../../shared/lambda/metric-lines.ts';
import { PermanentError } from '../../shared/lib/errors.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { sortableTime } from '../../shared/ports/table.ts';
import { batchHandler } from '../../shared/services/consumer.ts';
import { Query, summaryIn } from '../../shared/store/query.ts';
import { openStore } from '../../shared/store/store.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { temporaryFolder } from '../support/cli.ts';
import { times } from '../support/kubelet.ts';

import { createDatabase, openPostgres } from '../support/postgres.ts';
import { hasPostgres } from '../support/postgres-server.ts';

const log = createLog(() => {});

const item = (pk, more = {}) => ({ pk, sk: '-', version: 1, format: 1, body: { pk }, indexes: {}, ...more });
const listed = (sort, more = {}) =>
  item(`c#k#${sort}`, {
    brief: { sort },
    indexes: { list: { partition: 'c#p', sort: sortableTime(sort) } },
    ...more,
  });
const collect = async (entries) => {
  const all = [];
  for await (const entry of entries) all.push(entry);
  return all;
};

const OPEN = {
  embedded: () => embeddedBackend(temporaryFolder(), systemClock, log),
  aws: async () => sqsBackend(awsNamesFrom(await createAwsStack()), systemClock, log),
  postgres: async () => openPostgres(await createDatabase(), systemClock, log),
  memory: () => memoryBackend(systemClock, log),
};

describe.each(['embedded', 'aws', 'memory', ...(hasPostgres ? ['postgres'] : [])])(
  'the contract of a backend: %s',
  (name) => {
    async function open() {
      const backend = await OPEN[name]();
      onTestFinished(() => backend.table.close());
      return { ...backend, store: openStore(backend, 'c', systemClock) };
    }

    test('a write succeeds only over the version before it, and reads back whole', async () => {
      const { table } = await open();
      const large = item('a', {
        version: 2,
        body: { text: 'é'.repeat(5000) },
        expiresAt: 4_000_000_000_000,
        indexes: { node: { partition: 'c#n', sort: 's' } },
      });
      expect(await table.put(large)).toBe(false);
      expect((await times(5, () => table.put(item('a')))).filter(Boolean)).toHaveLength(1);
      expect(await table.put(large)).toBe(true);
      expect(await table.get(large)).toEqual(large);
      expect(await table.getMany([large, item('missing')])).toEqual([large]);
    });

    test('an item above 400 KB is refused for good', async () => {
      const { table } = await open();
      const body = randomBytes(500_000).toString('base64');
      await expect(table.put(item('a', { body }))).rejects.toThrow(PermanentError);
    });

    test('an index reads in order, within its bounds, through any number of pages, and follows a move', async () => {
      const { table } = await open();
      const sorts = Array.from({ length: 150 }, (_, i) => 1000 + i);
      await times(150, (i) => table.put(listed(sorts[i])));
      await table.put(listed(999, { expiresAt: Date.now() - 5000 }));
      const context = { table, clock: systemClock, scopedKey: (key) => `c#${key}` };
      const scan = async ({ limit, ...options }) =>
        (await collect(new Query(context, 'list', 'p', summaryIn, options).scan(undefined, limit))).map(
          ({ value }) => value.sort,
        );

      expect(await scan({ limit: 7 })).toEqual(sorts);
      expect(await scan({ limit: 100, newestFirst: true })).toEqual(sorts.toReversed());
      expect(await scan({ limit: 1, since: 1010, before: 1014 })).toEqual([1011, 1012, 1013]);
      await table.put(
        listed(1012, { version: 2, indexes: { list: { partition: 'c#elsewhere', sort: '1012' } } }),
      );
      expect(await scan({ since: 1010, before: 1014, newestFirst: true })).toEqual([1013, 1011]);
    });

    test('no edit is lost between two writers, and a failed one spoils no other', async () => {
      const { store, ...backend } = await open();
      const stores = [store, openStore(backend, 'c', systemClock)];
      const add = (i) =>
        stores[i % 2].budget.update('only', (old) =>
          i === 7 ? Promise.reject(new Error('no')) : { lineEndsAt: (old?.lineEndsAt ?? 0) + 1 },
        );
      const results = await Promise.allSettled(Array.from({ length: 60 }, (_, i) => add(i)));
      expect(results.filter(({ status }) => status === 'rejected')).toHaveLength(1);
      expect(await store.budget.get('only')).toEqual({ lineEndsAt: 59 });
    });

    test("a change that lands between a waiter's read and its sleep is not missed", async () => {
      const { store } = await open();
      const seen = await hold(
        { store, clock: systemClock, liveConfig: {} },
        {
          timeoutMs: 600_000,
          look: async (_, listen) => {
            listen(store.budget.channel('only'));
            const value = await store.budget.get('only');
            await store.budget.update('only', (old) => old ?? { lineEndsAt: 1 });
            return { value, done: value !== undefined, againInMs: 600_000 };
          },
        },
      );
      expect(seen).toEqual({ lineEndsAt: 1 });
    });

    test('a queue delivers everything, no sooner than its delay, and again only what failed', async () => {
      const { queues, consume } = await open();
      const seenAt = {};
      const deps = { log, metrics: cloudWatchMetrics(), liveConfig: {} };
      const handler = batchHandler(deps, 'reap', async (_, { id }) => {
        seenAt[id] = [...(seenAt[id] ?? []), Date.now()];
        if (id === '3' && seenAt[id].length === 1) throw new Error('once');
      });
      const stop = new AbortController();
      const consuming = consume(
        { observations: handler, reap: handler, alerts: handler, ci: handler },
        stop.signal,
      );
      const sentAt = Date.now();
      await queues.reap.send(Array.from({ length: 25 }, (_, i) => ({ type: 'reap', id: String(i) })));
      await queues.reap.send([{ type: 'reap', id: 'late' }], 1000);

      await expect.poll(() => Object.values(seenAt).flat()).toHaveLength(27);
      expect(seenAt[3]).toHaveLength(2);
      expect(seenAt.late[0] - sentAt).toBeGreaterThan(990);
      expect(await queues.reap.flush()).toBe(true);
      stop.abort();
      await consuming;
    });
  },
);

test('an embedded table that is closing finishes its writes, and refuses to read', async () => {
  const folder = temporaryFolder();
  const { table } = embeddedBackend(folder, systemClock, log);
  const [written, closed] = [table.put(item('a')), table.close()];
  const reads = [
    table.get(item('a')),
    table.children('a'),
    table.query('list', 'c#p', { limit: 1 }),
    collect(table.scan()),
  ];
  await Promise.all(reads.map((read) => expect(read).rejects.toThrow('the table is closed')));
  await closed;
  expect(await written).toBe(true);

  const again = embeddedBackend(folder, systemClock, log).table;
  onTestFinished(() => again.close());
  expect(await again.get(item('a'))).toEqual(item('a'));
});
