import { type Result, ratio, show } from '../result.ts';
import { times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { bare, SELECT, type Server, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

/** The peak of a service that lists a pool and answers 1,000 confirmed picks, and of a bare server that keeps the pods and relays. */
export async function memory(run: Run): Promise<Result> {
  async function peakOf(server: Server, path: (i: number) => string) {
    await times(1000, 4, (i) => server.send('GET', path(i)));
    const [peak, own] = [server.peakMb(), server.ownMb()];
    await server.stop();
    return { peak, own };
  }

  async function compare(kubeconfig: string, pods: number) {
    async function build(entry?: string) {
      const service = await serve(run, { kubeconfig, namespace: NAMESPACE, entry });
      await service.has(pods, 'ready', 500);
      return peakOf(service, (i) => `${SELECT}?key=${i}`);
    }
    const { peak, own } = await build();
    const floor = await peakOf(await bare(run, kubeconfig, NAMESPACE, 'keep'), (i) => `/pods/runner-${i}`);
    const others = run.against ? [await build(run.against)] : [];
    const what = `Peak memory, ${show(pods)} pods: against`;
    const more = `${show(own)} MB at the end, without mapped files`;
    return {
      figure: ratio(`${what} a bare watcher`, [peak, floor.peak], 'MB', { atMost: 2 }, more),
      against: others.map((other) =>
        ratio(`${what} the other build`, [peak, other.peak], 'MB', { atMost: 1 }),
      ),
    };
  }

  const real = await realCluster(run);
  await (await real.namespace(NAMESPACE)).fill(1000, 'ready');
  const synthetic = await syntheticCluster(run, { pods: 50_000, nodes: 1000 });
  const both = [await compare(real.kubeconfig, 1000), await compare(synthetic.kubeconfig, 50_000)];
  return { figures: both.map(({ figure }) => figure), against: both.flatMap(({ against }) => against) };
}
