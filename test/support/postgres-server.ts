import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { tool } from './tools.ts';

export const hasPostgres = Boolean(tool('pg_ctl'));
export const PASSWORD = 's3cr3t-of-the-database';

/** PostgreSQL refuses to run as root, so root runs it as nobody. */
export const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** A real PostgreSQL on loopback. Unless it is `durable`, it does not wait for the disk. `tls` is a `cert` and a `key`. */
export async function startPostgres({ durable = false, tls = undefined } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-postgres-'));
  chmodSync(folder, 0o1777);
  let bin = dirname(tool('pg_ctl'));
  // A checkout in root's home is out of nobody's reach.
  if (spawnSync(join(bin, 'pg_ctl'), ['--version'], { ...USER, cwd: folder }).error) {
    cpSync(dirname(bin), join(folder, 'programs'), { recursive: true, verbatimSymlinks: true });
    bin = join(folder, 'programs/bin');
  }
  const env = { PGDATA: join(folder, 'data'), LC_ALL: 'C' };
  const run = (program, ...args) =>
    promisify(execFile)(join(bin, program), args, { ...USER, cwd: folder, env });

  writeFileSync(join(folder, 'password'), PASSWORD, { mode: 0o644 });
  // A collation that is not by bytes, as most servers have, shows a column that forgot to ask for it.
  const locale = ['--encoding=UTF8', '--locale-provider=icu', '--icu-locale=en'];
  await run(
    'initdb',
    '--username=podvigil',
    '--pwfile=password',
    '--auth=scram-sha-256',
    '--no-sync',
    ...locale,
  );
  const port = await freePort();
  if (tls) {
    for (const [name, pem] of [
      ['server.crt', tls.cert],
      ['server.key', tls.key],
    ]) {
      writeFileSync(join(env.PGDATA, name), pem, { mode: 0o600 });
      if (USER.uid) chownSync(join(env.PGDATA, name), USER.uid, USER.gid);
    }
  }
  const settings = `-c ssl=${Boolean(tls)} -h 127.0.0.1 -p ${port} -k '' -c fsync=${durable} -c max_connections=300 -c shared_buffers=32MB`;
  const up = () => run('pg_ctl', 'start', '--wait', '--log=log', '-o', settings);
  const down = (mode = 'fast') => run('pg_ctl', 'stop', '--wait', `--mode=${mode}`);
  await up();
  return {
    url: `postgres://podvigil:${PASSWORD}@127.0.0.1:${port}/postgres`,
    up,
    down,
    async stop() {
      await down('immediate').catch(() => {});
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Below the range that the system hands out, so that nothing takes it while the server restarts. */
export async function freePort() {
  const port = 20_000 + Math.floor(Math.random() * 10_000);
  const server = createServer().listen(port, '127.0.0.1');
  const isFree = await once(server, 'listening').then(
    () => true,
    () => false,
  );
  await new Promise((resolve) => server.close(resolve));
  return isFree ? port : freePort();
}
