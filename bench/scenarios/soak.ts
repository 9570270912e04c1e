import { SECOND } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { median } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { CLI, program, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

/** Flat means that the last third of a run takes at most a tenth more than the middle third. */
const FLAT = 1.1;
const LASTS = 45 * SECOND;

/** Memory while pods come and go as fast as the service reads them: on its own table, and on a slow one. */
export async function soak(run: Run): Promise<Result> {
  async function growth(what: string, entry: string): Promise<Figure> {
    const cluster = await syntheticCluster(run, { pods: 1000 });
    const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: NAMESPACE, entry });
    await service.has(1000, 'ready');
    const samples: number[] = [];
    const sampler = setInterval(() => samples.push(service.ownMb()), 100);
    const over = AbortSignal.timeout(LASTS);
    while (!over.aborted) await cluster.wave(over);
    clearInterval(sampler);
    const observations = await service.metric('observations_total');
    await service.stop('SIGKILL');

    const third = Math.floor(samples.length / 3);
    const [middle, last] = [median(samples.slice(third, -third)), median(samples.slice(-third))];
    const detail = `${show(middle)} MB, then ${show(last)} MB; ${show(observations)} observations in ${LASTS / SECOND} s`;
    return { what, value: last / middle, unit: '×', target: { atMost: FLAT }, detail };
  }
  // Side by side, since the slow one mostly waits.
  const figures = await Promise.all([
    growth('Memory growth under churn', CLI),
    growth('Memory growth with a slow table', program('slow-serve')),
  ]);
  return { figures };
}
