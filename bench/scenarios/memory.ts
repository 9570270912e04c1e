import { type Figure, type Result, show } from '../result.ts';
import { times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

/** The peak of a service that lists a pool and then answers 1,000 confirmed picks. */
export async function memory(run: Run): Promise<Result> {
  async function peak(kubeconfig: string, pods: number, atMost: number): Promise<Figure> {
    const service = await serve(run, { kubeconfig, namespace: NAMESPACE });
    await service.has(pods, 'ready', 500);
    await times(1000, 4, (i) => service.send('GET', `${SELECT}?key=${i}`));
    const [value, own] = [service.peakMb(), service.ownMb()];
    await service.stop();
    const detail = `${show(own)} MB at the end, without mapped files`;
    return { what: `Peak memory, ${show(pods)} pods`, value, unit: 'MB', target: { atMost }, detail };
  }

  const real = await realCluster(run);
  await (await real.namespace(NAMESPACE)).fill(1000, 'ready');
  const synthetic = await syntheticCluster(run, { pods: 50_000, nodes: 1000 });
  return { figures: [await peak(real.kubeconfig, 1000, 200), await peak(synthetic.kubeconfig, 50_000, 700)] };
}
