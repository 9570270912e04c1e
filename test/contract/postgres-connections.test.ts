import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createLog } from '../../shared/adapters/json-log.ts';
import { addressFrom } from '../../shared/adapters/postgres/address.ts';
import { Database } from '../../shared/adapters/postgres/database.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { makeCertificates } from '../support/certificates.ts';
import { temporaryFolder } from '../support/cli.ts';
import { createDatabase, openPostgres, sql } from '../support/postgres.ts';
import { freePort, hasPostgres, PASSWORD, startPostgres, USER } from '../support/postgres-server.ts';
import { tool } from '../support/tools.ts';

const log = createLog(() => {});

/** The row that a pooled connection answers, once a connection of its own has been made, as at the start. */
async function ask(PODVIGIL_DATABASE_URL, text) {
  const database = new Database(addressFrom({ PODVIGIL_DATABASE_URL }));
  onTestFinished(() => database.close());
  await (await database.connect()).end();
  return (await database.query('', text, [])).rows[0];
}

async function behindPgBouncer(mode) {
  const url = new URL((await createDatabase()).PODVIGIL_DATABASE_URL);
  const [folder, port] = [temporaryFolder(), await freePort()];
  chmodSync(folder, 0o755);
  writeFileSync(join(folder, 'users'), `"podvigil" "${PASSWORD}"\n`);
  const settings = [
    ...['[databases]', `* = host=127.0.0.1 port=${url.port}`],
    ...['[pgbouncer]', 'listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir ='],
    ...['auth_type = scram-sha-256', 'auth_file = users', `pool_mode = ${mode}`],
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), settings.join('\n'));
  const child = spawn(tool('pgbouncer'), ['pgbouncer.ini'], { ...USER, cwd: folder, stdio: 'ignore' });
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))));
  url.port = port;
  const env = { PODVIGIL_DATABASE_URL: url.href };
  await expect.poll(() => sql(env, 'SELECT 1')).toHaveLength(1);
  return env;
}

describe.skipIf(!hasPostgres || !tool('pgbouncer'))('behind PgBouncer', () => {
  test('in session mode a backend opens and writes, and the server limits its statements', async () => {
    const env = await behindPgBouncer('session');
    const { table } = await openPostgres(env, systemClock, log);
    onTestFinished(() => table.close());
    expect(await table.put({ pk: 'c#log#1', sk: '-', version: 1, format: 1, body: {}, indexes: {} })).toBe(
      true,
    );
    expect(await ask(env.PODVIGIL_DATABASE_URL, 'SHOW statement_timeout')).toEqual({
      statement_timeout: '5s',
    });
  });

  test('transaction mode is refused at the start', async () => {
    await expect(openPostgres(await behindPgBouncer('transaction'), systemClock, log)).rejects.toThrow(
      'transaction mode',
    );
  });
});

describe.skipIf(!hasPostgres)('sslmode', () => {
  const outcomeOf = (url) =>
    ask(url, 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()').then(
      ({ ssl }) => (ssl ? 'tls' : 'plain'),
      () => 'refused',
    );

  test('with a private authority, each mode means what it does to psql, and nothing is printed', async () => {
    const { pod, stranger } = makeCertificates();
    const server = await startPostgres({ tls: pod.pem });
    onTestFinished(server.stop);
    const warn = vi.spyOn(process, 'emitWarning');
    const [ours, theirs] = [pod, stranger].map(({ files }) => `&sslrootcert=${files.ca}`);
    // The certificate names 127.0.0.1, and not localhost.
    for (const [host, mode, outcome] of [
      ['127.0.0.1', 'disable', 'plain'],
      ['127.0.0.1', 'prefer', 'tls'],
      ['127.0.0.1', 'require', 'tls'],
      ['127.0.0.1', `require${theirs}`, 'refused'],
      ['127.0.0.1', 'verify-ca', 'refused'],
      ['localhost', `verify-ca${ours}`, 'tls'],
      ['127.0.0.1', 'verify-full', 'refused'],
      ['127.0.0.1', 'verify-full&sslrootcert=system', 'refused'],
      ['127.0.0.1', `verify-full${ours}`, 'tls'],
      ['localhost', `verify-full${ours}`, 'refused'],
    ])
      expect(await outcomeOf(`${server.url.replace('127.0.0.1', host)}?sslmode=${mode}`), mode).toBe(outcome);
    expect(warn).not.toHaveBeenCalled();
  });

  test('where the server has no TLS, prefer goes without and require does not', async () => {
    const { PODVIGIL_DATABASE_URL: url } = await createDatabase();
    expect(await outcomeOf(`${url}?sslmode=prefer`)).toBe('plain');
    expect(await outcomeOf(`${url}?sslmode=require`)).toBe('refused');
  });
});
