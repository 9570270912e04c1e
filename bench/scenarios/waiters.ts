import type { PodWait } from '../../shared/contract.ts';
import { type Result, ratio } from '../result.ts';
import { jsonOf } from '../support/client.ts';
import { timeDeaths } from '../support/deaths.ts';
import { eventually, percentile, range } from '../support/measure.ts';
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

  const fail = (i: number) => pods.set(i, 'failed');
  const { own, floor } = await timeDeaths(run, cluster.kubeconfig, fail, answers.slice(0, DEATHS), ONE_EVERY);
  const figure = (name: string, share: number, atMost: number) =>
    ratio(
      `A death to its waiter, ${name}: against a bare watcher`,
      [percentile(own, share), percentile(floor, share)],
      'ms',
      { atMost },
    );
  return { figures: [figure('median', 0.5, 3), figure('p99', 0.99, 10)] };
}
