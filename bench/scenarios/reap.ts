import { SECOND } from '../../shared/lib/time.ts';
import { type Result, ratio, show } from '../result.ts';
import { jsonOf } from '../support/client.ts';
import { eventually, median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { serve } from '../support/service.ts';

const PODS = 1000;
const ROUNDS = 6;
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

  async function reapAll(entry?: string) {
    await pods.fill(PODS, 'failed');
    const [service, emptyAt] = await Promise.all([
      serve(run, {
        kubeconfig: cluster.kubeconfig,
        namespace: 'ci',
        pool: { reap: { mode: 'on', failedAfter: '0' } },
        settings: { reaper: { maxPerMinute: 1_000_000 } },
        entry,
      }),
      eventually('every pod is reaped', isEmpty).then(() => performance.now()),
    ]);
    const cpuMs = service.cpuMs();
    await service.stop();
    return { ms: emptyAt - service.startedAt, cpuMs };
  }

  const [requests, reaped, cpu, other]: [number[], number[], number[], number[]] = [[], [], [], []];
  for (const round of range(ROUNDS)) {
    await pods.fill(PODS, 'failed');
    requests.push(await timed(() => times(PODS, AT_ONCE, requestsOf)));
    // The builds go first by turns, since each pays for what the one before has left the API server to do.
    if (run.against && round % 2 === 1) other.push((await reapAll(run.against)).ms);
    const { ms, cpuMs } = await reapAll();
    reaped.push(ms);
    cpu.push(cpuMs);
    if (run.against && round % 2 === 0) other.push((await reapAll(run.against)).ms);
  }

  const seconds = (samples: number[]) => median(samples) / SECOND;
  const against = (what: string, samples: number[], atMost: number) =>
    ratio(
      `1,000 Failed pods reaped: against ${what}`,
      [seconds(reaped), seconds(samples)],
      's',
      { atMost },
      `it uses ${show(seconds(cpu))} s of CPU`,
    );
  return {
    figures: [against('their four requests alone', requests, 1.5)],
    against: run.against ? [against('the other build', other, 1)] : [],
  };
}
