import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';
import { addressFrom } from '../../shared/adapters/postgres/address.ts';
import { postgresBackend } from '../../shared/adapters/postgres/backend.ts';

/** Runs one statement in the database that these variables name. */
export async function sql({ PODVIGIL_DATABASE_URL }, text) {
  const client = new pg.Client(PODVIGIL_DATABASE_URL);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** An empty database on the run's server, as the variables that name it. */
export async function createDatabase(options = '') {
  const url = new URL(inject('postgres'));
  const name = `test_${randomBytes(6).toString('hex')}`;
  await sql({ PODVIGIL_DATABASE_URL: url.href }, `CREATE DATABASE ${name} ${options}`);
  url.pathname = name;
  return { PODVIGIL_DATABASE_URL: url.href };
}

export const openPostgres = (env, clock, log) => postgresBackend(addressFrom(env), clock, log);

/** Ends podvigil's connections to this database: all, or those whose last statement matches. */
export const cutConnections = (env, pattern = '') =>
  sql(
    env,
    `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
      WHERE datname = current_database() AND application_name = 'podvigil' AND query ~ '${pattern}'`,
  );

/** Stands before the database, and can hold back what it says to one replica's listener, as a slow network would. */
export async function slowListener(env) {
  const url = new URL(env.PODVIGIL_DATABASE_URL);
  const port = Number(url.port);
  const listeners = new Map();
  const server = createServer((client) => {
    const upstream = connect(port, '127.0.0.1');
    client.on('data', (data) => data.includes('LISTEN') && listeners.set(upstream, client));
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => client.destroy()).pipe(client);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  url.port = server.address().port;
  return {
    env: { PODVIGIL_DATABASE_URL: url.href },
    hold: () => listeners.forEach((client, upstream) => void upstream.unpipe(client)),
    release: () => listeners.forEach((client, upstream) => void upstream.pipe(client)),
  };
}
