import type { PodWait } from '../../shared/contract.ts';
import { sleep } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { jsonOf } from '../support/client.ts';
import { eventually, median, percentile, range, timed } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { serve } from '../support/service.ts';

const STILL_OPEN = 1000;
const DEATHS = 400;
const ONE_EVERY = 25;

/** From sending a pod's last status to the API server until its waiter has the answer. */
export async function waiters(run: Run): Promise<Result> {
  const count = STILL_OPEN + DEATHS;
  const cluster = await realCluster(run);
  const pods = await cluster.namespace('ci');
  await pods.fill(count, 'ready');
  const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: 'ci' });
  await service.has(count, 'ready');

  async function answeredAt(i: number): Promise<number> {
    const { outcome } = jsonOf<PodWait>(
      await service.send('GET', `/v1/pods/ci/runner-${i}/wait?for=stopped`),
    );
    if (outcome === 'doomed') throw new Error(`runner-${i} was doomed`);
    return outcome === 'met' ? performance.now() : answeredAt(i);
  }
  const answers = range(count).map(answeredAt);
  // Those of the pods that live are cut off when the service stops.
  void Promise.allSettled(answers);
  await eventually('every waiter is open', async () => (await service.metric('open_waits')) === count);

  // Deaths keep to their schedule, so that a stall delays every one that falls into it.
  const samples = await Promise.all(
    answers.slice(0, DEATHS).map(async (answer, i) => {
      await sleep((i + 1) * ONE_EVERY);
      const diedAt = performance.now();
      const write = await timed(() => pods.set(i, 'failed'));
      return { write, total: (await answer) - diedAt };
    }),
  );
  const figure = (name: string, pick: (values: number[]) => number, atMost: number) => ({
    what: `A death to its waiter, ${name}`,
    value: pick(samples.map(({ total }) => total)),
    unit: 'ms',
    target: { atMost },
    detail: `the PATCH alone takes ${show(pick(samples.map(({ write }) => write)))} ms`,
  });
  return {
    figures: [figure('median', median, 25), figure('p99', (values) => percentile(values, 0.99), 100)],
  };
}
