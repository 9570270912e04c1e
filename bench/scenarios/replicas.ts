import type { PodWait } from '../../shared/contract.ts';
import { type Result, ratio } from '../result.ts';
import { startPostgres } from '../support/borrowed.mjs';
import { jsonOf } from '../support/client.ts';
import { timeDeaths } from '../support/deaths.ts';
import { eventually, median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';

const PODS = 100;
const WARM_UP = 600;
const PICKS = 300;
const DEATHS = 60;
const ONE_EVERY = 100;

/** Two replicas on a PostgreSQL that waits for its disk. Everything is asked of the one that does not watch. */
export async function replicas(run: Run): Promise<Result> {
  const [cluster, postgres] = await Promise.all([
    realCluster(run),
    startPostgres({ durable: true }).then((server) => {
      run.onEnd(server.stop);
      return server;
    }),
  ]);
  const pods = await cluster.namespace('ci');
  await pods.fill(PODS, 'ready');
  const setup = { kubeconfig: cluster.kubeconfig, namespace: 'ci' };
  const leader = await serve(run, { ...setup, database: postgres.url });
  await leader.has(PODS, 'ready');
  const [follower, embedded] = await Promise.all([
    serve(run, { ...setup, database: postgres.url }),
    serve(run, setup),
  ]);
  await embedded.has(PODS, 'ready');

  const picks = { embedded: [] as number[], postgres: [] as number[] };
  for (const { send } of [embedded, follower])
    await times(WARM_UP, 8, (key) => send('GET', `${SELECT}?key=${key}`));
  for (const key of range(PICKS)) {
    picks.embedded.push(await timed(() => embedded.send('GET', `${SELECT}?key=${key}`)));
    picks.postgres.push(await timed(() => follower.send('GET', `${SELECT}?key=${key}`)));
  }
  await embedded.stop();

  const answers = range(DEATHS).map(async (i) => {
    const { outcome } = jsonOf<PodWait>(
      await follower.send('GET', `/v1/pods/ci/runner-${i}/wait?for=stopped`),
    );
    if (outcome !== 'met') throw new Error(`the wait for runner-${i} ended as ${outcome}`);
    return performance.now();
  });
  await eventually('every waiter is open', async () => (await follower.metric('open_waits')) === DEATHS);
  const fail = (i: number) => pods.set(i, 'failed');
  const { own, floor } = await timeDeaths(run, cluster.kubeconfig, fail, answers, ONE_EVERY);

  return {
    figures: [
      ratio('Pick: postgres against embedded', [median(picks.postgres), median(picks.embedded)], 'ms', {
        atMost: 2,
      }),
      ratio(
        'A death to its waiter on another replica, median: against a bare watcher',
        [median(own), median(floor)],
        'ms',
        { atMost: 5 },
      ),
    ],
  };
}
