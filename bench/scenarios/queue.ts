import type { Lease, Problem } from '../../shared/contract.ts';
import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { jsonOf, RefusedError } from '../support/client.ts';
import { eventually, median, percentile, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, type Service, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

const LEASES = '/v1/pools/runners/leases';

const CROWD = 10_000;
/** Clients that arrived all at once would go on renewing all at once. */
const BETWEEN_HUNDREDS = 400;

const lease = async (service: Service, body: object = {}) =>
  jsonOf<Lease>(await service.send('POST', LEASES, { ttl: '10m', ...body }));

/** Keeps a request open on the lease, as a holder does, until it is released or the service stops. */
async function hold(service: Service, { id }: Lease): Promise<void> {
  for (;;)
    await service.send('PUT', `/v1/leases/${id}?wait=${Math.round(15_000 + 10_000 * Math.random())}ms`);
}

async function holders(service: Service, count: number, body: (i: number) => object): Promise<Lease[]> {
  const leases: Lease[] = [];
  await times(count, 64, async (i) => leases.push(await lease(service, body(i))));
  for (const [i, granted] of leases.entries()) {
    hold(service, granted).catch(() => {});
    if (i % 100 === 0) await sleep(BETWEEN_HUNDREDS);
  }
  return leases;
}

async function waitInLine(service: Service, ticket?: string): Promise<Lease> {
  try {
    return await lease(service, { wait: `${Math.round(15_000 + 10_000 * Math.random())}ms`, ticket });
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    return waitInLine(service, jsonOf<Problem>(error.body).ticket);
  }
}

const refused = (request: Promise<unknown>) =>
  request.then(
    () => Promise.reject(new Error('a full pool gave a pod')),
    (error) => error instanceof RefusedError || Promise.reject(error),
  );

async function renewals(run: Run): Promise<Figure> {
  const { kubeconfig } = await syntheticCluster(run, { pods: 2 });
  const service = await serve(run, { kubeconfig, namespace: NAMESPACE });
  await service.has(2, 'ready');
  const few = await holders(service, 7, () => ({ pod: 'runner-0' }));
  const many = await holders(service, 700, () => ({ pod: 'runner-1' }));
  async function cpuEach(leases: Lease[]): Promise<number> {
    const before = service.cpuMs();
    await times(700, 1, (i) => service.send('PUT', `/v1/leases/${leases[i % leases.length]?.id}`));
    return (service.cpuMs() - before) / 700;
  }
  await cpuEach(few);
  const [amongFew, amongMany] = [await cpuEach(few), await cpuEach(many)];
  await service.stop();
  return {
    what: 'A renewal among 700 holders: against one among 7',
    value: amongMany / amongFew,
    unit: '×',
    target: { atMost: 3 },
    detail: `${show(amongMany)} ms of CPU against ${show(amongFew)} ms`,
  };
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
  return {
    what: 'A refusal in a full pool: 3,000 pods against 30',
    value: large / small,
    unit: '×',
    target: { atMost: 1.5 },
    detail: `${show(large)} ms against ${show(small)} ms`,
  };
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

/** Holders on 20 pods and half as many in line, beside a second pool that has room. */
async function crowdOf(run: Run, kubeconfig: string, size: number) {
  const pools = { runners: { namespace: 'ci', maxLeasesPerPod: size / 20 }, other: { namespace: 'other' } };
  const service = await serve(run, { kubeconfig, namespace: 'ci', settings: { pools } });
  await service.has(20, 'ready');
  const leases = await holders(service, size, () => ({ strategy: 'least-loaded', confirm: false }));
  let served = () => {};
  for (const i of range(size / 2)) {
    waitInLine(service)
      .then((granted) => {
        served();
        return hold(service, granted);
      })
      .catch(() => {});
    if (i % 100 === 0) await sleep(2 * BETWEEN_HUNDREDS);
  }
  await eventually(
    'all are in line',
    async () => (await service.metric('queue_length')) === size / 2,
    SECOND,
  );

  const [handOvers, picks]: [number[], number[]] = [[], []];
  const [began, cpuBefore] = [performance.now(), service.cpuMs()];
  for (const { id } of leases.slice(0, 200)) {
    if (performance.now() > began + MINUTE) break;
    const next = new Promise<void>((resolve) => {
      served = resolve;
    });
    handOvers.push(await timed(() => Promise.all([service.send('DELETE', `/v1/leases/${id}`), next])));
    for (const _ of range(3)) {
      picks.push(await timed(() => service.send('GET', '/v1/pools/other/select')));
      picks.push(await timed(() => refused(service.send('GET', SELECT))));
      await sleep(25);
    }
  }
  const cores = (service.cpuMs() - cpuBefore) / (performance.now() - began);
  const what = `${show(size)} holders and ${show(size / 2)} in line`;
  const figures: Figure[] = [
    { what: 'Holders, with half as many in line', value: size, unit: '', target: { atLeast: CROWD } },
    {
      what: 'A freed slot to the next in line, median',
      value: median(handOvers),
      unit: 'ms',
      target: { atMost: 25 },
      detail: `with ${what}`,
    },
    {
      what: `${what}: a pick, p99`,
      value: percentile(picks, 0.99),
      unit: 'ms',
      target: { atMost: 50 },
      detail: `median ${show(median(picks))} ms, on ${show(cores)} of a core, with ${show(await service.metric('open_waits'))} requests open`,
    },
    {
      what: `${what}: peak memory`,
      value: service.peakMb(),
      unit: 'MB',
      target: { atMost: 500 },
      detail: `${show(service.ownMb())} MB at the end, without mapped files`,
    },
  ];
  await service.stop();
  return { figures, cores };
}

/** Clients that ask for more than the service's one thread can answer would never let this end, so half of them go first. */
export async function crowd(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  for (const name of ['ci', 'other']) await (await cluster.namespace(name)).fill(20, 'ready');
  const half = await crowdOf(run, cluster.kubeconfig, CROWD / 2);
  return { figures: (half.cores > 0.6 ? half : await crowdOf(run, cluster.kubeconfig, CROWD)).figures };
}

export const queue = async (run: Run): Promise<Result> => ({
  figures: [await renewals(run), await refusals(run), await groupWaits(run)],
});
