import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Lease } from '../../shared/contract.ts';
import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { tool } from '../support/borrowed.mjs';
import { transfer, type Verb } from '../support/bulk.ts';
import { jsonOf } from '../support/client.ts';
import { gaugesOf } from '../support/gauges.ts';
import { eventually, median, range, times } from '../support/measure.ts';
import { hotSpots } from '../support/profile.ts';
import type { Run } from '../support/run.ts';
import { BARE_ENV, CLI, program, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

const PODS = 20;
const OPEN = 5000;
const BULK = 128 * 2 ** 20;
/** Every lease is renewed within this time. */
const HOLD_FOR = 24 * SECOND;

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
    transfer(port, 'get', 1)
      .then(close, () => false)
      .then((up) => up !== false),
  );
  return port;
}

const close = (socket: Socket) => once(socket.end(), 'close');

/** Does what is timed, and returns what tidies up after it. */
type Contender = () => Promise<() => Promise<unknown>>;

const through =
  (port: number, verb: Verb, bytes: number): Contender =>
  async () => {
    const socket = await transfer(port, verb, bytes);
    return () => close(socket);
  };

/** The milliseconds of each contender. They take turns, so that they share any load, and none always goes first. */
async function race(contenders: Contender[], rounds: number, pause = 0): Promise<number[][]> {
  const entries = contenders.map((contend) => ({ contend, samples: [] as number[] }));
  for (const round of range(rounds)) {
    for (const { contend, samples } of round % 2 ? entries.toReversed() : entries) {
      const began = performance.now();
      const tidy = await contend();
      samples.push(performance.now() - began);
      await tidy();
      await sleep(pause);
    }
  }
  return entries.map(({ samples }) => samples);
}

/** The median, over the rounds, of one port's rate against the other's. */
async function throughput(
  what: string,
  ports: number[],
  verb: Verb,
  rounds: number,
  atLeast: number,
): Promise<Figure> {
  const [own = [], peer = []] = await race(
    ports.map((port) => through(port, verb, BULK)),
    rounds,
  );
  const rate = (samples: number[]) => `${show(BULK / median(samples) / 1000)} MB/s`;
  const value = median(own.map((ms, round) => (peer[round] ?? 0) / ms));
  return { what, value, unit: '×', target: { atLeast }, detail: `${rate(own)} against ${rate(peer)}` };
}

export async function gateway(run: Run): Promise<Result> {
  const direct = await start(run, process.execPath, [program('bulk-server')]).port();
  const { kubeconfig } = await syntheticCluster(run, { pods: PODS, podIp: '127.0.0.1' });
  const service = await serve(run, { kubeconfig, namespace: NAMESPACE, pool: { port: direct } });
  await service.has(PODS, 'ready');
  const folder = run.folder();
  const profiling = run.profile ? ['--cpu-prof', '--cpu-prof-name=gateway.cpuprofile'] : [];
  const args = [CLI, 'gateway', '--url', service.url, '--pool', 'runners', '--port', '0'];
  const own = start(run, process.execPath, [...profiling, ...args, '--grpc'], folder);
  const [port, haproxy] = [await own.port(), await startHaproxy(run, direct)];
  const fresh = ['--grpc', '--no-grpc'].map((mode) => start(run, process.execPath, [...args, mode]).port());
  const following = await throughput(
    'The gateway: a download in gRPC mode, against plain TCP',
    await Promise.all(fresh),
    'get',
    61,
    0.95,
  );

  const sockets: Socket[] = [];
  run.onEnd(() => sockets.map((socket) => socket.destroy()));
  await times(OPEN, 32, async () => sockets.push(await transfer(port, 'get', 1)));
  const held = sleep(HOLD_FOR);

  const lease: Contender = async () => {
    const answer = await service.send('POST', '/v1/pools/runners/leases', { strategy: 'least-loaded' });
    return () => service.send('DELETE', `/v1/leases/${jsonOf<Lease>(answer).id}`);
  };
  const connects = await race([through(port, 'get', 1), through(haproxy, 'get', 1), lease], 200, 10);
  const [connectMs = 0, haproxyMs = 0, leaseMs = 0] = connects.map(median);
  await held;
  if (sockets.some(({ destroyed }) => destroyed)) throw new Error('an open connection was lost');
  const idleMb = own.peakMb();

  const figures: Figure[] = [
    await throughput('The gateway: a download, against HAProxy', [port, haproxy], 'get', 9, 0.8),
    await throughput('The gateway: an upload, against HAProxy', [port, haproxy], 'put', 9, 0.8),
    following,
    {
      what: 'The gateway: a new connection, against a lease and HAProxy',
      value: connectMs / (leaseMs + haproxyMs),
      unit: '×',
      target: { atMost: 2 },
      detail: `${show(connectMs)} ms against ${show(leaseMs)} ms and ${show(haproxyMs)} ms`,
    },
    {
      what: 'The gateway: peak memory with 5,000 open connections',
      value: own.peakMb(),
      unit: 'MB',
      target: { atMost: 250 },
      detail: `${show(idleMb)} MB before the transfers`,
    },
  ];
  if (run.profile) {
    await Promise.all([...sockets.map(close), own.child.kill() && once(own.child, 'exit')]);
    console.log(hotSpots(join(folder, 'gateway.cpuprofile')));
  }
  return { figures };
}
