import { SECOND, sleep } from '../../shared/lib/time.ts';
import { type Figure, type Result, show } from '../result.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { serve } from '../support/service.ts';

const PODS = 10_000;

/** What a restart sends for pods that have not changed. They stay Pending, which halves the time to make them. */
export async function restart(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  await (await cluster.namespace('ci')).fill(PODS);
  const setup = { kubeconfig: cluster.kubeconfig, namespace: 'ci', folder: run.folder() };
  const first = await serve(run, setup);
  await first.has(PODS, 'starting', 250);
  await first.caughtUp();
  await first.stop();

  async function sentAfter(how: string, settings: object): Promise<Figure> {
    const service = await serve(run, { ...setup, settings });
    await service.caughtUp();
    const ms = performance.now() - service.startedAt;
    await sleep(SECOND);
    const value = await service.metric('observations_total');
    const lists = await service.metric('watcher_relists_total.resource="pods"');
    await service.stop();
    const detail = `caught up in ${show(ms / SECOND)} s; lists of pods: ${lists}`;
    return { what: `Observations after a restart, ${how}`, value, unit: '', target: { atMost: 0 }, detail };
  }
  // A new pool voids the checkpoint, so every pod is listed and compared with the table.
  const runners = { namespace: 'ci', selector: 'app=runner', container: 'runner' };
  const pools = { runners, other: { namespace: 'ci', selector: 'app=other' } };
  return { figures: [await sentAfter('resumed', {}), await sentAfter('relisted', { pools })] };
}
