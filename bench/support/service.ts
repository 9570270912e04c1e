import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { load } from 'js-yaml';
import type { Counts, State } from '../../shared/contract.ts';
import { object, objects } from '../../shared/lib/json.ts';
import type { BareSetup } from '../programs/bare.ts';
import { ROOT } from './borrowed.mjs';
import { client, jsonOf, type Send, textOf } from './client.ts';
import { gaugesOf } from './gauges.ts';
import { eventually, sum } from './measure.ts';
import { hotSpots } from './profile.ts';
import type { Run } from './run.ts';

export const CLI = join(ROOT, 'dist/podvigil.js');
export const SELECT = '/v1/pools/runners/select';

/** One of bench/programs, bundled beside this. */
export const program = (name: string): string => fileURLToPath(new URL(`${name}.js`, import.meta.url));

/** No token, AWS key or kubeconfig of the user's reaches a child. */
export const BARE_ENV = { PATH: process.env.PATH };

export interface Setup {
  kubeconfig: string;
  namespace: string;
  pool?: object;
  settings?: object;
  /** Its data; a new folder by default. */
  folder?: string;
  entry?: string;
  /** The URL of a PostgreSQL database, to use in place of the folder. */
  database?: string;
}

export type Service = Awaited<ReturnType<typeof serve>>;

/** A Node program that prints where it listens, in a process of its own. */
async function start(run: Run, args: string[], folder: string, env: object, isProfiled = false) {
  const profiling = isProfiled ? ['--cpu-prof', '--cpu-prof-name=serve.cpuprofile'] : [];
  const child = spawn(process.execPath, [...profiling, ...args], {
    cwd: folder,
    env: { ...BARE_ENV, ...env },
  });
  const exited = once(child, 'exit');
  let isStopped = false;
  const stop = async (signal: NodeJS.Signals = 'SIGTERM') => {
    isStopped = true;
    if (!child.kill(signal)) return;
    const impatience = setTimeout(() => child.kill('SIGKILL'), 30_000);
    await exited;
    clearTimeout(impatience);
    if (isProfiled && signal === 'SIGTERM') console.log(hotSpots(join(folder, 'serve.cpuprofile')));
  };
  run.onEnd(() => stop(isProfiled ? 'SIGTERM' : 'SIGKILL'));
  let lastLog = '';
  let startedAt = 0;
  child.stderr.on('data', (data) => {
    startedAt ||= performance.now();
    lastLog = data;
  });
  const [line] = await Promise.race([
    once(child.stdout, 'data'),
    exited.then(() => Promise.reject(new Error(`${args[0]} exited: ${lastLog}`))),
  ]);
  const url = String(line).trim().replace('listening on ', '');
  const request = client(new URL(url));
  // A stopping service answers every open request. If all of a crowd asked again, this process would run out of files.
  const send: Send = (...args) =>
    isStopped ? Promise.reject(new Error('it was stopped')) : request(...args);
  return {
    url,
    send,
    stop,
    isStopped: () => isStopped,
    /** When it logged its first line. podvigil is then loaded, and about to list the cluster. */
    startedAt,
    ...gaugesOf(child),
  };
}

export type Server = Awaited<ReturnType<typeof start>>;

/** bench/programs/bare.ts, with the same way to the cluster as podvigil has. */
export async function bare(run: Run, kubeconfig: string, namespace: string, follows?: BareSetup['follows']) {
  const { clusters, users } = object(load(readFileSync(kubeconfig, 'utf8')));
  const { server, 'certificate-authority-data': ca = '' } = object(objects(clusters)[0]?.cluster);
  const token = String(object(objects(users)[0]?.user).token);
  const setup: BareSetup = { server: String(server), ca: atob(String(ca)), token, namespace, follows };
  const floor = await start(run, [program('bare')], run.folder(), { SETUP: JSON.stringify(setup) });
  const counts = async () => jsonOf<{ deleted: number; waiters: number }>(await floor.send('GET', '/counts'));
  return { ...floor, counts };
}

/** The built `podvigil serve`, with one pool named `runners`. */
export async function serve(run: Run, setup: Setup) {
  const { kubeconfig, namespace, pool, settings, folder = run.folder(), entry = CLI, database } = setup;
  const config = join(folder, 'podvigil.yaml');
  const runners = { namespace, selector: 'app=runner', container: 'runner', ...pool };
  writeFileSync(config, JSON.stringify({ pools: { runners }, ...settings }));
  const args = [
    entry,
    'serve',
    '--config',
    config,
    '--kubeconfig',
    kubeconfig,
    '--data',
    folder,
    '--port',
    '0',
  ];
  if (database) args.push('--backend', 'postgres');
  const server = await start(run, args, folder, { PODVIGIL_DATABASE_URL: database }, run.profile);
  const { send } = server;
  return {
    ...server,
    /** The sum of the series whose name and labels match. */
    async metric(pattern: string): Promise<number> {
      const text = textOf(await send('GET', '/metrics'));
      return sum(
        [...text.matchAll(new RegExp(`^podvigil_${pattern}.* (\\S+)$`, 'gm'))].map(([, n]) => Number(n)),
      );
    },
    has: (count: number, state: State, everyMs?: number) =>
      eventually(
        `${count} pods are ${state}`,
        async () =>
          jsonOf<{ pools: { counts: Counts }[] }>(await send('GET', '/v1/pools')).pools[0]?.counts[state] ===
          count,
        everyMs,
      ),
    caughtUp: () =>
      eventually('podvigil has caught up', () => send('GET', '/readyz').then(Boolean, () => false)),
  };
}
