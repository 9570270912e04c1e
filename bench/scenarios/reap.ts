import { SECOND } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { jsonOf } from '../support/client.ts';
import { eventually, median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { serve } from '../support/service.ts';

const PODS = 1000;
const ROUNDS = 3;
/** As many as the embedded reaper has under way. */
const AT_ONCE = 64;

/** A service that starts on a heap of Failed pods, by turns with clients that only send requests. */
export async function reap(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const pods = await cluster.namespace('ci');
  const isEmpty = async () =>
    jsonOf<{ items: unknown[] }>(await cluster.send('GET', `${pods.path}?limit=1`)).items.length === 0;

  /** What a careful reap asks of the API server: the log, a last look, the delete and an Event. */
  async function requestsOf(i: number): Promise<void> {
    const name = `runner-${i}`;
    // With no kubelet this is refused, as it is for podvigil.
    await cluster.send('GET', `${pods.path}/${name}/log`).catch(() => {});
    await cluster.send('GET', `${pods.path}/${name}`);
    await pods.delete(i);
    await cluster.send('POST', '/api/v1/namespaces/ci/events', {
      metadata: { generateName: name },
      involvedObject: { kind: 'Pod', namespace: 'ci', name },
      reason: 'Reaped',
    });
  }

  const requests: number[] = [];
  const cpu: number[] = [];
  const reaped: number[] = [];
  for (const _ of range(ROUNDS)) {
    await pods.fill(PODS, 'failed');
    requests.push(await timed(() => times(PODS, AT_ONCE, requestsOf)));

    await pods.fill(PODS, 'failed');
    const [service, emptyAt] = await Promise.all([
      serve(run, {
        kubeconfig: cluster.kubeconfig,
        namespace: 'ci',
        pool: { reap: { mode: 'on', failedAfter: '0' } },
        settings: { reaper: { maxPerMinute: 1_000_000 } },
      }),
      eventually('every pod is reaped', isEmpty).then(() => performance.now()),
    ]);
    reaped.push(emptyAt - service.startedAt);
    cpu.push(service.cpuMs());
    await service.stop();
  }
  return {
    figures: [
      {
        what: '1,000 Failed pods reaped: against their four requests alone',
        value: median(reaped) / median(requests),
        unit: '×',
        target: { atMost: 1.5 },
        detail: `${show(median(reaped) / SECOND)} s against ${show(median(requests) / SECOND)} s; it uses ${show(median(cpu) / SECOND)} s of CPU`,
      },
    ],
  };
}
