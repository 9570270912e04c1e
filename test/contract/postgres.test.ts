import { describe, expect, onTestFinished, test } from 'vitest';
import { hold } from '../../functions/api/waiting/hold.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { addressFrom } from '../../shared/adapters/postgres/address.ts';
import { NewerFormatError } from '../../shared/lib/errors.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { openStore } from '../../shared/store/store.ts';
import { runCli } from '../support/cli.ts';
import { times } from '../support/kubelet.ts';
import { createDatabase, cutConnections, openPostgres, sql } from '../support/postgres.ts';
import { hasPostgres, PASSWORD } from '../support/postgres-server.ts';

const log = createLog(() => {});
const ticket = (id, more = {}) => ({ id, pool: 'p', number: Number(id), expiresAt: 4e12, ...more });

async function open(env) {
  const backend = await openPostgres(env, systemClock, log);
  onTestFinished(() => backend.table.close());
  return { ...backend, store: openStore(backend, 'c', systemClock) };
}

function run({ consume }) {
  const stop = new AbortController();
  const consuming = consume({}, stop.signal);
  onTestFinished(() => stop.abort() ?? consuming);
}

describe.skipIf(!hasPostgres)('the postgres backend', () => {
  test('replicas that start together make one schema, and a newer one is refused', async () => {
    const env = await createDatabase();
    await times(6, () => open(env));
    expect(await sql(env, 'SELECT version FROM podvigil_schema')).toEqual([{ version: 1 }]);
    await sql(env, 'INSERT INTO podvigil_schema VALUES (2)');
    await expect(open(env)).rejects.toThrow(NewerFormatError);
  });

  test('keys sort by their bytes, and any text is stored', async () => {
    const { table } = await open(await createDatabase());
    const sorts = ['B', '_', 'a b', 'a-a', 'aa', 'é'];
    const body = { log: 'nul \0, half a pair \ud83d' };
    for (const sk of sorts)
      await table.put({
        pk: 'k',
        sk,
        version: 1,
        format: 1,
        body,
        brief: body,
        indexes: { list: { partition: 'p', sort: sk } },
      });
    expect((await table.children('k')).items).toMatchObject(sorts.map((sk) => ({ sk, body })));
    expect((await table.query('list', 'p', { limit: 9 })).items.map(({ sort }) => sort)).toEqual(sorts);
    expect(await table.get({ pk: 'k\0', sk: '-' })).toBeUndefined();
  });

  test("every replica's cache ends as the table does, however large or contended the writes", async () => {
    const env = await createDatabase();
    const stores = (await times(3, () => open(env))).map(({ store }) => store);
    const caches = stores.map((store) => store.tickets.cacheLineOf('p'));
    await Promise.all(caches.map((cache) => cache.read()));
    const versions = caches.map(({ version }) => version);
    // Far above one notification, and made of equal parts.
    const holder = '😀'.repeat(20_000);
    await times(60, (i) =>
      stores[i % 3].tickets.update(String(i % 4), (old) =>
        ticket(String(i % 4), { holder, since: (old?.since ?? 0) + 1 }),
      ),
    );
    await stores[0].tickets.update('3', (old) => ({ ...old, ended: true }));
    for (const [i, cache] of caches.entries()) {
      expect(await cache.read(true)).toEqual(
        new Map([...'012'].map((id) => [id, ticket(id, { holder, since: 15 })])),
      );
      expect(cache.version).toBeGreaterThan(versions[i]);
    }
  });

  test('what is written while the listener is cut off reaches the caches and wakes the waiters', async () => {
    const env = await createDatabase();
    const [deaf, writer] = await times(2, () => open(env));
    const { store } = deaf;
    const cache = store.tickets.cacheLineOf('p');
    await writer.store.tickets.update('1', () => ticket('1'));
    await cache.read();
    let reads = 0;
    const waiting = hold(
      { store, clock: systemClock, liveConfig: {} },
      {
        timeoutMs: 600_000,
        look: async (_, listen) => {
          listen(store.tickets.channel('2'));
          const value = await store.tickets.get('2');
          reads++;
          return { value, done: value !== undefined, againInMs: 600_000 };
        },
      },
    );
    await expect.poll(() => reads).toBe(1);

    expect(await cutConnections(env, '^NOTIFY')).toHaveLength(2);
    await writer.store.tickets.update('1', (old) => ({ ...old, ended: true }));
    await writer.store.tickets.update('2', () => ticket('2'));
    run(deaf);
    expect(await waiting).toEqual(ticket('2'));
    expect([...(await cache.read()).keys()]).toEqual(['2']);
  });

  test('expired rows go, in any number and from the caches too, and no others', async () => {
    const env = await createDatabase();
    const [one, other] = await times(2, () => open(env));
    const cache = one.store.tickets.cacheLineOf('p');
    await cache.read();
    await one.store.tickets.update('1', () => ticket('1', { expiresAt: 1 }));
    await one.store.tickets.update('2', () => ticket('2'));
    await sql(
      env,
      `INSERT INTO podvigil_items (pk, sk, version, format, body, expires_at)
        SELECT 'c#log#' || n, '-', 1, 1, '{}', n FROM generate_series(1, 1700) n`,
    );
    [one, other].forEach(run);
    await expect.poll(() => sql(env, 'SELECT pk FROM podvigil_items')).toEqual([{ pk: 'c#ticket#2' }]);
    expect([...(await cache.read(true)).keys()]).toEqual(['2']);
  });

  test('doctor says what is wrong with the database, changes nothing, and shows no password', async () => {
    const check = async (env) => {
      const { stdout, stderr } = await runCli(
        ['doctor', '--backend=postgres', '--namespace=ci', '--port=0', '-o', 'json'],
        { env },
      );
      expect(stdout + stderr).not.toContain(PASSWORD);
      return JSON.parse(stdout).checks.find(({ name }) => name === 'backend');
    };
    const env = await createDatabase();
    const says = (status, text) => ({ status, detail: expect.stringContaining(text) });
    expect(await check(env)).toMatchObject(says('ok', 'serve will make its schema'));
    expect(await sql(env, "SELECT to_regclass('podvigil_items') AS made")).toEqual([{ made: null }]);
    await open(env);
    expect(await check(env)).toMatchObject(says('ok', 'schema 1'));
    const PODVIGIL_DATABASE_URL = env.PODVIGIL_DATABASE_URL.replace(PASSWORD, `${PASSWORD}x`);
    expect(await check({ PODVIGIL_DATABASE_URL })).toMatchObject(
      says('fail', 'password authentication failed'),
    );
    const ascii = await createDatabase("ENCODING 'SQL_ASCII' LOCALE_PROVIDER libc TEMPLATE template0");
    expect(await check(ascii)).toMatchObject(says('fail', "ENCODING 'UTF8'"));
  });
});

test.for([
  '',
  'mysql://u:hunter2@h/d',
  'postgres://u:12/hunter2@h/d',
  'postgres://u:12?hunter2@h',
  'postgres://u:hunter2#@h',
])('the address %j is refused without being quoted', (PODVIGIL_DATABASE_URL) =>
  expect(() => addressFrom({ PODVIGIL_DATABASE_URL })).toThrow(/^(?!.*hunter2).*PODVIGIL_DATABASE_URL/),
);
