import { SECOND, sleep } from '../../shared/lib/time.ts';
import { type Result, ratio, show } from '../result.ts';
import { arrive, hold, holders, refused, waitInLine } from '../support/leases.ts';
import { eventually, median, percentile, timed } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { bare, SELECT, serve } from '../support/service.ts';

const [HOLDERS, IN_LINE, PODS] = [10_000, 5000, 20];
/** Every client asks again at least once in this time. */
const LASTS = 25 * SECOND;
const MOST_HAND_OVERS = 200;

/** A full pool and its line, beside a second pool that has room. */
export async function crowdOf(run: Run, kubeconfig: string, size: number, inLine: number, entry?: string) {
  const pools = { runners: { namespace: 'ci', maxLeasesPerPod: size / PODS }, other: { namespace: 'other' } };
  const service = await serve(run, { kubeconfig, namespace: 'ci', settings: { pools }, entry });
  await service.has(PODS, 'ready');
  const leases = await holders(service, size, { strategy: 'least-loaded', confirm: false });
  let served = () => {};
  await arrive(service, inLine, 500, async () => {
    const granted = await waitInLine(service);
    served();
    await hold(service, granted);
  });
  await eventually('all are in line', async () => (await service.metric('queue_length')) === inLine, 500);

  const [handOvers, picks]: [number[], number[]] = [[], []];
  /** Frees a slot, and then makes three confirmed picks and three that are refused. */
  async function turn(): Promise<void> {
    const next = new Promise<void>((resolve) => {
      served = resolve;
    });
    const path = `/v1/leases/${leases[handOvers.length]?.id}`;
    handOvers.push(await timed(() => Promise.all([service.send('DELETE', path), next])));
    for (let i = 0; i < 3; i++) {
      picks.push(await timed(() => service.send('GET', '/v1/pools/other/select')));
      picks.push(await timed(() => refused(service.send('GET', SELECT))));
      await sleep(10);
    }
  }
  return { service, turn, handOvers, picks };
}

/** One process cannot keep two crowds' connections open, so the crowds come one after another. */
export async function crowd(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const { kubeconfig } = cluster;
  for (const name of ['ci', 'other']) await (await cluster.namespace(name)).fill(PODS, 'ready');

  async function measure(entry?: string) {
    const [calm, { service, turn, handOvers, picks }] = await Promise.all([
      crowdOf(run, kubeconfig, MOST_HAND_OVERS, MOST_HAND_OVERS, entry),
      crowdOf(run, kubeconfig, HOLDERS, IN_LINE, entry),
    ]);
    const [began, cpuBefore] = [performance.now(), service.cpuMs()];
    // By the clock, so that a quicker build is not given more to do.
    while (performance.now() < began + LASTS && handOvers.length < MOST_HAND_OVERS)
      await Promise.all([turn().then(calm.turn), sleep(250)]);
    const cores = (service.cpuMs() - cpuBefore) / (performance.now() - began);
    const [peak, open] = [service.peakMb(), await service.metric('open_waits')];
    await Promise.all([calm.service.stop(), service.stop()]);
    return { calm, handOvers, picks, cores, peak, open };
  }

  const { calm, handOvers, picks, cores, peak, open } = await measure();
  const floor = await bare(run, kubeconfig, 'ci');
  await holders(floor, HOLDERS, {});
  await arrive(floor, IN_LINE, 1500, () => waitInLine(floor));
  const cpuBefore = floor.cpuMs();
  await sleep(LASTS);
  const [floorPeak, floorCores] = [floor.peakMb(), (floor.cpuMs() - cpuBefore) / LASTS];
  await floor.stop();
  const others = run.against ? [await measure(run.against)] : [];

  const what = `${show(HOLDERS)} holders and ${show(IN_LINE)} in line`;
  const load = `${show(cores)} of a core against ${show(floorCores)}, with ${show(open)} requests open`;
  return {
    figures: [
      ratio(`${what}: peak memory against a bare server`, [peak, floorPeak], 'MB', { atMost: 2 }, load),
      ratio(
        `${what}: a freed slot to the next in line, median, against 200 and 200`,
        [median(handOvers), median(calm.handOvers)],
        'ms',
        { atMost: 3 },
      ),
      ratio(
        `${what}: a pick, p99, against 200 and 200`,
        [percentile(picks, 0.99), percentile(calm.picks, 0.99)],
        'ms',
        { atMost: 5 },
        `median ${show(median(picks))} ms against ${show(median(calm.picks))}`,
      ),
    ],
    against: others.flatMap((other) => [
      ratio(`${what}: CPU against the other build`, [cores, other.cores], 'cores', { atMost: 0.5 }),
      ratio(`${what}: peak memory against the other build`, [peak, other.peak], 'MB', { atMost: 1 }),
    ]),
  };
}
