import { SECOND } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { eventually, range, timed } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { program, type Service, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster, WAVE } from '../support/synthetic-cluster.ts';

const WAVES = 3;

/** Recorded lifetimes, as fast as the service takes them: from the queue, and from the watch stream's bytes. */
export async function replay(run: Run): Promise<Result> {
  async function start(entry?: string) {
    const cluster = await syntheticCluster(run);
    const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: NAMESPACE, entry });
    await service.caughtUp();
    const before = await service.metric('observations_total');
    const play = async () => {
      for (const _ of range(WAVES)) await cluster.wave();
    };
    return { service, play, sent: async () => (await service.metric('observations_total')) - before };
  }

  const streamed = await start();
  const whole = await untilAllHaveGone(streamed.service, streamed.play);
  const count = await streamed.sent();
  await streamed.service.stop();

  const held = await start(program('held-serve'));
  await held.play();
  await eventually('every observation is held', async () => (await held.sent()) >= count);
  const { ms, cpuMs } = await untilAllHaveGone(held.service, () => held.service.signal('SIGUSR2'));
  return {
    figures: [
      {
        what: 'Observations replayed',
        value: (count * SECOND) / ms,
        unit: 'a second',
        target: { atLeast: 5000 },
        detail: `${show(count)} of them, at ${show((cpuMs * 1000) / count)} µs of CPU each; ${show((count * SECOND) / whole.ms)} a second with the watcher's share`,
      },
    ],
  };
}

async function untilAllHaveGone(service: Service, begin: () => unknown) {
  const before = service.cpuMs();
  const ms = await timed(async () => {
    await begin();
    await eventually(
      'every pod has gone',
      async () => (await service.metric('verdicts_total.*state="gone"')) >= WAVES * WAVE,
    );
  });
  return { ms, cpuMs: service.cpuMs() - before };
}
