import { SECOND } from '../../shared/time.ts';
import { type Result, show } from '../result.ts';
import { eventually, range, timed } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster, WAVE } from '../support/synthetic-cluster.ts';

const WAVES = 3;

/** Recorded lifetimes, from the watch stream's bytes to the table, as fast as the service reads them. */
export async function replay(run: Run): Promise<Result> {
  const cluster = await syntheticCluster(run);
  const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: NAMESPACE });
  const [sentBefore, cpuBefore] = [await service.metric('observations_total'), service.cpuMs()];
  const ms = await timed(async () => {
    for (const _ of range(WAVES)) await cluster.wave();
    await eventually(
      'every pod has gone',
      async () => (await service.metric('verdicts_total.*state="gone"')) >= WAVES * WAVE,
    );
  });
  const count = (await service.metric('observations_total')) - sentBefore;
  return {
    figures: [
      {
        what: 'Observations replayed',
        value: (count * SECOND) / ms,
        unit: 'a second',
        target: { atLeast: 5000 },
        detail: `${show(count)} of them, at ${show(((service.cpuMs() - cpuBefore) * 1000) / count)} µs of CPU each`,
      },
    ],
  };
}
