import { SECOND } from '../../shared/lib/time.ts';
import { type Result, ratio, show } from '../result.ts';
import { eventually, range, sum, timed } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { bare, CLI, type Server, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster, WAVE } from '../support/synthetic-cluster.ts';

const WAVES = 5;

type Reader = Server & { gone(): Promise<number> };

/** Recorded lifetimes, from the watch stream's bytes to the table, as fast as each reader takes them. */
export async function replay(run: Run): Promise<Result> {
  async function reader(start: (kubeconfig: string) => Promise<Reader>) {
    const cluster = await syntheticCluster(run);
    const server = await start(cluster.kubeconfig);
    const waves: { ms: number; cpuMs: number }[] = [];
    return {
      async wave() {
        const before = server.cpuMs();
        const ms = await timed(async () => {
          await cluster.wave();
          const all = (waves.length + 1) * WAVE;
          await eventually('every pod has gone', async () => (await server.gone()) >= all, 20);
        });
        waves.push({ ms, cpuMs: server.cpuMs() - before });
      },
      rate: () => (WAVES * WAVE * SECOND) / sum(waves.map(({ ms }) => ms)),
      cpu: () => sum(waves.map(({ cpuMs }) => cpuMs)) / (WAVES * WAVE),
    };
  }
  const build = (entry: string) =>
    reader(async (kubeconfig) => {
      const service = await serve(run, { kubeconfig, namespace: NAMESPACE, entry });
      await service.caughtUp();
      return { ...service, gone: () => service.metric('verdicts_total.*state="gone"') };
    });

  const own = await build(CLI);
  const floor = await reader(async (kubeconfig) => {
    const server = await bare(run, kubeconfig, NAMESPACE, 'write');
    return { ...server, gone: async () => (await server.counts()).deleted };
  });
  const others = run.against ? [await build(run.against)] : [];
  for (const _ of range(WAVES)) for (const each of [own, floor, ...others]) await each.wave();

  const rate = `${show(own.rate())} lifetimes a second`;
  return {
    figures: [
      ratio(
        'Replay: CPU for a lifetime against a bare parse and write',
        [own.cpu(), floor.cpu()],
        'ms',
        { atMost: 3 },
        rate,
      ),
    ],
    against: others.map((other) =>
      ratio(
        'Replay: lifetimes against the other build',
        [own.rate(), other.rate()],
        'a second',
        { atLeast: 1.4 },
        `${show(own.cpu())} ms of CPU each against ${show(other.cpu())}`,
      ),
    ),
  };
}
