import { SECOND } from '../../shared/lib/time.ts';
import { type Result, ratio, show } from '../result.ts';
import { timed } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { bare, serve } from '../support/service.ts';

const PODS = 2000;

/** Pods start and fail as fast as the API server takes it. podvigil is done when it counts them all as failed. */
export async function burst(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const pods = await cluster.namespace('ci');
  const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: 'ci' });
  const floor = await bare(run, cluster.kubeconfig, 'ci', 'keep');
  const writer = await timed(() => pods.fill(PODS, 'ready', 'failed'));
  const behind = await timed(() => service.has(PODS, 'failed', 10));
  return {
    figures: [
      {
        what: "2,000 pods start and fail: against the writer's time",
        value: (writer + behind) / writer,
        unit: '×',
        target: { atMost: 1.1 },
        detail: `done ${show(behind)} ms after a writer that took ${show(writer / SECOND)} s`,
      },
      ratio(
        '2,000 pods start and fail: peak memory against a bare watcher',
        [service.peakMb(), floor.peakMb()],
        'MB',
        { atMost: 3 },
      ),
    ],
  };
}
