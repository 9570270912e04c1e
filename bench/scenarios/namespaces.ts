import { SECOND } from '../../shared/lib/time.ts';
import { type Figure, type Result, ratio, show } from '../result.ts';
import { jsonOf } from '../support/client.ts';
import { timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';

const PICKS = 100;

/** One pool over a list of namespaces, each with one ready pod and two watches of its own. */
export async function namespaces(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const tenants: Awaited<ReturnType<typeof cluster.namespace>>[] = [];

  async function measure(count: number): Promise<Figure[]> {
    const made = tenants.length;
    await times(count - made, 16, async (i) => {
      const pods = await cluster.namespace(`team-${made + i}`);
      tenants[made + i] = pods;
      await pods.fill(1, 'ready');
    });
    // What any watcher must ask first.
    const lists = await timed(() =>
      times(count, 16, async (i) => {
        for (const kind of ['pods', 'events'])
          await cluster.send('GET', `/api/v1/namespaces/team-${i}/${kind}`);
      }),
    );
    const pool = { namespace: tenants.map((_, i) => `team-${i}`), logTail: 0 };
    const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: '', pool });
    await service.caughtUp();
    const readyAfter = (performance.now() - service.startedAt) / SECOND;

    let unconfirmed = 0;
    for (let i = 0; i < PICKS; i++)
      unconfirmed += Number(!jsonOf<{ confirmed: boolean }>(await service.send('GET', SELECT)).confirmed);
    const diedAt = performance.now();
    await tenants.at(-1)?.set(0, 'failed');
    await service.has(made > 0 ? 2 : 1, 'failed');
    const detail = `a death was heard after ${show(performance.now() - diedAt)} ms`;
    await service.stop();
    const name = `${show(count)} namespaces`;
    return [
      ratio(
        `${name}: ready, against their lists alone`,
        [readyAfter, lists / SECOND],
        's',
        { atMost: 10 },
        detail,
      ),
      { what: `${name}: unconfirmed picks of ${PICKS}`, value: unconfirmed, unit: '', target: { atMost: 0 } },
    ];
  }
  return { figures: [...(await measure(300)), ...(await measure(1000))] };
}
