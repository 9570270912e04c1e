import type { Lease } from '../../shared/contract.ts';
import { SECOND, sleep } from '../../shared/lib/time.ts';
import { type Figure, type Result, ratio } from '../result.ts';
import { holders, lease, refused } from '../support/leases.ts';
import { median, range, timed, times } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { type Service, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

async function renewals(run: Run): Promise<Figure> {
  const { kubeconfig } = await syntheticCluster(run, { pods: 2 });
  const service = await serve(run, { kubeconfig, namespace: NAMESPACE });
  await service.has(2, 'ready');
  const few = await holders(service, 7, { pod: 'runner-0' });
  const many = await holders(service, 700, { pod: 'runner-1' });
  async function cpuEach(leases: Lease[]): Promise<number> {
    const before = service.cpuMs();
    await times(700, 1, (i) => service.send('PUT', `/v1/leases/${leases[i % leases.length]?.id}`));
    return (service.cpuMs() - before) / 700;
  }
  await cpuEach(few);
  const [amongFew, amongMany] = [await cpuEach(few), await cpuEach(many)];
  await service.stop();
  return ratio('A renewal among 700 holders: CPU against one among 7', [amongMany, amongFew], 'ms', {
    atMost: 3,
  });
}

async function refusals(run: Run): Promise<Figure> {
  const services: Service[] = [];
  for (const pods of [30, 3000]) {
    const { kubeconfig } = await syntheticCluster(run, { pods });
    const service = await serve(run, { kubeconfig, namespace: NAMESPACE, pool: { maxLeasesPerPod: 1 } });
    await service.has(pods, 'ready');
    await times(pods, 32, (i) => lease(service, { pod: `runner-${i}` }));
    services.push(service);
  }
  const samples = services.map((): number[] => []);
  for (const _ of range(1500))
    for (const [i, service] of services.entries())
      samples[i]?.push(await timed(() => refused(lease(service))));
  for (const service of services) await service.stop();
  const [small = 0, large = 0] = samples.map((each) => median(each.slice(1000)));
  return ratio('A refusal in a full pool: 3,000 pods against 30', [large, small], 'ms', { atMost: 1.5 });
}

async function groupWaits(run: Run): Promise<Figure> {
  const { kubeconfig } = await syntheticCluster(run, { pods: 512 });
  const service = await serve(run, { kubeconfig, namespace: NAMESPACE });
  await service.has(512, 'ready');
  const samples: number[] = [];
  let isOver = false;
  const waits = times(512, 512, () =>
    service.send('GET', '/v1/pools/runners/wait?count=513&timeout=2s'),
  ).finally(() => {
    isOver = true;
  });
  await sleep(SECOND);
  for (; !isOver; await sleep(20)) samples.push(await timed(() => service.send('GET', '/healthz')));
  await waits;
  await service.stop();
  return {
    what: '/healthz while 512 waits on one group of 512 end, at worst',
    value: Math.max(...samples),
    unit: 'ms',
    target: { atMost: 500 },
  };
}

export const queue = async (run: Run): Promise<Result> => ({
  figures: [await renewals(run), await refusals(run), await groupWaits(run)],
});
