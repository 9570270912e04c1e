import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { tool } from '../support/borrowed.mjs';
import { gaugesOf } from '../support/gauges.ts';
import { eventually, median, percentile, range, timed, times } from '../support/measure.ts';
import { hotSpots } from '../support/profile.ts';
import type { Run } from '../support/run.ts';
import { BARE_ENV, CLI, program, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

const PODS = 20;
const OPEN = 5000;
const BULK = 128 * 2 ** 20;
/** Every lease is renewed within this time. */
const HOLD_FOR = 24 * SECOND;
const SINK = Buffer.alloc(2 ** 20);

function start(run: Run, command: string, args: string[], cwd = run.folder()) {
  const child = spawn(command, args, { cwd, env: BARE_ENV, stdio: ['ignore', 'pipe', 'ignore'] });
  run.onEnd(() => child.kill('SIGKILL'));
  const port = async () => {
    const [line] = await once(child.stdout, 'data', { signal: AbortSignal.timeout(MINUTE) });
    return Number(String(line).split(':').at(-1));
  };
  return { child, port, ...gaugesOf(child) };
}

async function startHaproxy(run: Run, target: number) {
  const haproxy = tool('haproxy');
  if (!haproxy) throw new Error('this scenario needs HAProxy: apt-get install haproxy');
  const spare = createServer().listen(0, '127.0.0.1');
  await once(spare, 'listening');
  const { port } = spare.address() as AddressInfo;
  await once(spare.close(), 'close');
  const config = join(run.folder(), 'haproxy.cfg');
  const timeouts = ['connect', 'client', 'server'].map((which) => `timeout ${which} 5m`);
  const proxy = ['listen pool', 'mode tcp', `bind 127.0.0.1:${port}`, `server pod 127.0.0.1:${target}`];
  writeFileSync(config, `${[...proxy, ...timeouts].join('\n')}\n`);
  start(run, haproxy, ['-db', '-f', config]);
  await eventually('HAProxy listens', () =>
    fetchBytes(port, 1)
      .then(close, () => false)
      .then((up) => up !== false),
  );
  return port;
}

/** Resolves with the open socket once so many bytes have come. */
const fetchBytes = (port: number, count: number) =>
  new Promise<Socket>((resolve, reject) => {
    let left = count;
    const callback = (length: number) => {
      left -= length;
      if (left === 0) resolve(socket.setTimeout(0));
      return true;
    };
    const socket = connect({ host: '127.0.0.1', port, timeout: MINUTE, onread: { buffer: SINK, callback } });
    socket.on('error', reject).on('timeout', () => socket.destroy());
    socket.on('close', () => reject(new Error('a connection was closed'))).write(`${count}\n`);
  });

const close = (socket: Socket) => once(socket.end(), 'close');

/** For each port, the milliseconds from connecting to the last byte. The ports take turns, so that they share any load. */
async function timeFetches(ports: number[], bytes: number, rounds: number, pause = 0): Promise<number[][]> {
  const samples = ports.map((): number[] => []);
  for (const _ of range(rounds)) {
    for (const [i, port] of ports.entries()) {
      const fetched = fetchBytes(port, bytes);
      samples[i]?.push(await timed(() => fetched));
      await close(await fetched);
    }
    await sleep(pause);
  }
  return samples;
}

export async function gateway(run: Run): Promise<Result> {
  const direct = await start(run, process.execPath, [program('bulk-server')]).port();
  const { kubeconfig } = await syntheticCluster(run, { pods: PODS, podIp: '127.0.0.1' });
  const service = await serve(run, { kubeconfig, namespace: NAMESPACE, pool: { port: direct } });
  await service.has(PODS, 'ready');
  const folder = run.folder();
  const profiling = run.profile ? ['--cpu-prof', '--cpu-prof-name=gateway.cpuprofile'] : [];
  const args = [...profiling, CLI, 'gateway', '--url', service.url, '--pool', 'runners', '--port', '0'];
  const own = start(run, process.execPath, args, folder);
  const [port, haproxy] = [await own.port(), await startHaproxy(run, direct)];

  const sockets: Socket[] = [];
  run.onEnd(() => sockets.map((socket) => socket.destroy()));
  await times(OPEN, 32, async () => sockets.push(await fetchBytes(port, 1)));
  const held = sleep(HOLD_FOR);

  const connects = await timeFetches([direct, port, haproxy], 1, 200, 10);
  const [bare = 0, ...through] = connects.map(median);
  const [added = 0, addedByHaproxy = 0] = through.map((ms) => ms - bare);
  await held;
  if (sockets.some(({ destroyed }) => destroyed)) throw new Error('an open connection was lost');
  const peakMb = own.peakMb();
  const [rate = 0, haproxyRate = 0] = (await timeFetches([port, haproxy], BULK, 7)).map(
    (samples) => BULK / median(samples) / 1000,
  );

  const figures: Figure[] = [
    {
      what: 'The gateway: throughput against HAProxy',
      value: rate / haproxyRate,
      unit: '×',
      target: { atLeast: 0.5 },
      detail: `${show(rate)} MB/s against ${show(haproxyRate)} MB/s`,
    },
    {
      what: 'The gateway: added to a connection, median',
      value: added,
      unit: 'ms',
      target: { atMost: 10 },
      detail: `p90 ${show(percentile(connects[1] ?? [], 0.9) - bare)} ms; HAProxy adds ${show(addedByHaproxy)} ms`,
    },
    {
      what: 'The gateway: peak memory with 5,000 open connections',
      value: peakMb,
      unit: 'MB',
      target: { atMost: 250 },
      detail: `${show(own.peakMb())} MB with a download at full speed beside them`,
    },
  ];
  if (run.profile) {
    await Promise.all([...sockets.map(close), own.child.kill() && once(own.child, 'exit')]);
    console.log(hotSpots(join(folder, 'gateway.cpuprofile')));
  }
  return { figures };
}
