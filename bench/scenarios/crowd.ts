import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { BETWEEN_HUNDREDS, hold, holders, refused, waitInLine } from '../support/leases.ts';
import { eventually, median, percentile, range, timed } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';

const CROWD = 10_000;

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
