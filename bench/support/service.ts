import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Counts, State } from '../../shared/contract.ts';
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

/** The built `podvigil serve`, in a process of its own, with one pool named `runners`. */
export async function serve(run: Run, setup: Setup) {
  const { kubeconfig, namespace, pool, settings, folder = run.folder(), entry = CLI } = setup;
  const [config, profile] = [join(folder, 'podvigil.yaml'), join(folder, 'serve.cpuprofile')];
  const runners = { namespace, selector: 'app=runner', container: 'runner', ...pool };
  writeFileSync(config, JSON.stringify({ pools: { runners }, ...settings }));
  const child = spawn(
    process.execPath,
    [
      ...(run.profile ? ['--cpu-prof', '--cpu-prof-name=serve.cpuprofile'] : []),
      ...[entry, 'serve', '--config', config, '--kubeconfig', kubeconfig, '--data', folder, '--port', '0'],
      ...(setup.database ? ['--backend', 'postgres'] : []),
    ],
    { cwd: folder, env: { ...BARE_ENV, PODVIGIL_DATABASE_URL: setup.database } },
  );
  const exited = once(child, 'exit');
  let isStopped = false;
  const stop = async (signal: NodeJS.Signals = 'SIGTERM') => {
    isStopped = true;
    if (!child.kill(signal)) return;
    await exited;
    if (run.profile && signal === 'SIGTERM') console.log(hotSpots(profile));
  };
  run.onEnd(() => stop(run.profile ? 'SIGTERM' : 'SIGKILL'));

  let lastLog = '';
  let startedAt = 0;
  child.stderr.on('data', (data) => {
    startedAt ||= performance.now();
    lastLog = data;
  });
  const [line] = await Promise.race([
    once(child.stdout, 'data'),
    exited.then(() => Promise.reject(new Error(`podvigil exited: ${lastLog}`))),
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
    signal: (name: NodeJS.Signals) => child.kill(name),
    /** When it logged its first line: loaded, and about to list the cluster. */
    startedAt,
    ...gaugesOf(child),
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
