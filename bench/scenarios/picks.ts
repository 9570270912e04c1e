import { SECOND } from '../../shared/lib/time.ts';
import { type Figure, type Result, ratio, show } from '../result.ts';
import { median, range, shuffled, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { bare, SELECT, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

const ROUNDS = 25;
const PICKS_A_ROUND = 40;
const WARM_UP = 3000;

/** A synthetic API server answers sooner than a real one, so the pool's size weighs more here than it would there. */
async function atScale(run: Run): Promise<Figure> {
  const pools = [];
  for (const pods of [10, 50_000]) {
    const { kubeconfig } = await syntheticCluster(run, { pods });
    const service = await serve(run, { kubeconfig, namespace: NAMESPACE });
    await service.has(pods, 'ready', SECOND);
    await times(WARM_UP, 8, (key) => service.send('GET', `${SELECT}?key=warm-${key}`));
    pools.push({ service, samples: [] as number[] });
  }
  for (const key of range(ROUNDS * PICKS_A_ROUND))
    for (const { service, samples } of pools)
      samples.push(await timed(() => service.send('GET', `${SELECT}?key=${key}`)));
  const [small = 0, large = 0] = pools.map(({ samples }) => median(samples));
  return ratio('Pick: 50,000 pods against 10', [large, small], 'ms', { atMost: 2 });
}

/** A call whose times are kept. */
function sampled(call: () => Promise<unknown>) {
  const samples: number[] = [];
  return { call, sample: async () => samples.push(await timed(call)), ms: () => median(samples) };
}

/** A confirmed sticky pick, against a bare relay of its one GET and against the least that listing the pool can cost. */
export async function picks(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const { kubeconfig } = cluster;
  let key = 0;

  async function picker(size: number, entry?: string) {
    const service = await serve(run, { kubeconfig, namespace: `pool-${size}`, entry });
    await service.has(size, 'ready');
    return sampled(() => service.send('GET', `${SELECT}?key=${key++}`));
  }

  async function poolOf(size: number) {
    const pods = await cluster.namespace(`pool-${size}`);
    await pods.fill(size, 'ready');
    const all = `${pods.path}?labelSelector=app%3Drunner`;
    return {
      size,
      pick: await picker(size),
      get: sampled(() => cluster.send('GET', `${pods.path}/runner-${key++ % size}`)),
      list: sampled(() => cluster.send('GET', all, undefined, 'application/vnd.kubernetes.protobuf')),
    };
  }

  const pools = [await poolOf(10), await poolOf(1000), await poolOf(5000)] as const;
  const floor = await bare(run, kubeconfig, 'pool-1000');
  const relay = sampled(() => floor.send('GET', `/pods/runner-${key++ % 1000}`));
  const other = run.against ? [await picker(1000, run.against)] : [];
  const servers = [...pools.map(({ pick }) => pick), relay, ...other];
  for (const { call } of servers) await times(WARM_UP, 8, call);
  const turns = [...servers, ...pools.map(({ get }) => get)];
  for (const _ of range(ROUNDS)) {
    // In a new order each time, since each pays for what the one before has left to do.
    for (const _ of range(PICKS_A_ROUND)) for (const { sample } of shuffled(turns)) await sample();
    for (const { list } of pools) await list.sample();
  }

  const [small, medium, large] = pools;
  const pick = medium.pick.ms();
  const alone = `the GET alone takes ${show(medium.get.ms())} ms`;
  return {
    figures: [
      ratio('Pick: a LIST of 1,000 pods against it', [medium.list.ms(), pick], 'ms', { atLeast: 10 }),
      ratio('Pick: against a bare relay of its GET', [pick, relay.ms()], 'ms', { atMost: 1.1 }, alone),
      ratio('Pick: 1,000 pods against 10', [pick, small.pick.ms()], 'ms', { atMost: 1.5 }),
      ratio('Pick: 5,000 pods against 10', [large.pick.ms(), small.pick.ms()], 'ms', { atMost: 2 }),
      await atScale(run),
    ],
    against: other.map(({ ms }) => ratio('Pick: against the other build', [pick, ms()], 'ms', { atMost: 1 })),
    tables: {
      picks: {
        head: ['pods', 'LIST, ms', 'confirmed pick, ms', 'one GET, ms'],
        rows: pools.map(({ size, list, pick, get }) => [show(size), list.ms(), pick.ms(), get.ms()]),
      },
    },
  };
}
