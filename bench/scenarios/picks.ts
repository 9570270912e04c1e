import { SECOND } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';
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
  return {
    what: 'Pick: 50,000 pods against 10',
    value: large / small,
    unit: '×',
    target: { atMost: 2 },
    detail: `${show(large)} ms against ${show(small)} ms`,
  };
}

/** A confirmed sticky pick, against the least that listing the pool can cost and against one GET of one pod. */
export async function picks(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  let key = 0;

  async function poolOf(size: number) {
    const namespace = `pool-${size}`;
    const pods = await cluster.namespace(namespace);
    await pods.fill(size, 'ready');
    const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace });
    await service.has(size, 'ready');
    const calls = {
      pick: () => service.send('GET', `${SELECT}?key=${key++}`),
      get: () => cluster.send('GET', `${pods.path}/runner-${key++ % size}`),
      list: () =>
        cluster.send(
          'GET',
          `${pods.path}?labelSelector=app%3Drunner`,
          undefined,
          'application/vnd.kubernetes.protobuf',
        ),
    };
    await times(WARM_UP, 8, calls.pick);
    const samples: Record<keyof typeof calls, number[]> = { pick: [], get: [], list: [] };
    return {
      size,
      sample: async (call: keyof typeof calls) => samples[call].push(await timed(calls[call])),
      ms: (call: keyof typeof calls) => median(samples[call]),
    };
  }
  const pools = [await poolOf(10), await poolOf(1000), await poolOf(5000)] as const;

  for (const _ of range(ROUNDS)) {
    for (const _ of range(PICKS_A_ROUND))
      for (const { sample } of pools) {
        await sample('pick');
        await sample('get');
      }
    for (const { sample } of pools) await sample('list');
  }

  const [small, medium, large] = pools;
  const pick = medium.ms('pick');
  return {
    figures: [
      {
        what: 'Pick: faster than a LIST of 1,000 pods',
        value: medium.ms('list') / pick,
        unit: '×',
        target: { atLeast: 10 },
      },
      { what: 'Pick: against one GET', value: pick / medium.ms('get'), unit: '×', target: { atMost: 1.4 } },
      {
        what: 'Pick: 1,000 pods against 10',
        value: pick / small.ms('pick'),
        unit: '×',
        target: { atMost: 1.5 },
      },
      {
        what: 'Pick: 5,000 pods against 10',
        value: large.ms('pick') / small.ms('pick'),
        unit: '×',
        target: { atMost: 2 },
      },
      await atScale(run),
    ],
    tables: {
      picks: {
        head: ['pods', 'LIST, ms', 'confirmed pick, ms', 'one GET, ms'],
        rows: pools.map(({ size, ms }) => [show(size), ms('list'), ms('pick'), ms('get')]),
      },
    },
  };
}
