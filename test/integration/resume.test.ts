import { expect, test } from 'vitest';
import { sleep } from '../../shared/lib/time.ts';
import { startKubeProxy } from '../support/faults/kube-proxy.ts';
import { readiness, spyOnObservations, statesOf } from '../support/faults/spy.ts';
import { status, times } from '../support/kubelet.ts';
import { onBothBackends } from '../support/world.ts';

/** Each observation is handled by itself, after `holdUp` has had its say. */
const outOfOrder = (backend, holdUp) => ({
  ...backend,
  consume(handlers, signal) {
    const observations = async ({ Records }, context) => {
      const one = async (record) => {
        await holdUp(JSON.parse(record.body));
        return (await handlers.observations({ Records: [record] }, context)).batchItemFailures;
      };
      return { batchItemFailures: (await Promise.all(Records.map(one))).flat() };
    };
    return backend.consume({ ...handlers, observations }, signal);
  },
});

onBothBackends('a watcher that starts from a checkpoint', (newWorld) => {
  test('sends only what changed, and calls nothing stuck that became ready while it was away', async () => {
    const world = await newWorld();
    const { kubelet, start } = world;
    const proxy = await startKubeProxy(world);
    const settings = { pool: { startTimeout: '2s' } };
    await times(5, (i) => kubelet.create(`same-${i}`, status.ready()));
    const first = await start(settings, proxy.via());
    await first.counts({ ready: 5 });
    // This spares the test the half minute for which a last heartbeat counts.
    const outage = proxy.on(
      () => true,
      (_, call) => call.hangUp(),
    );
    proxy.cut();
    await expect.poll(() => readiness(first)).toBe(503);
    await first.stop();
    outage.end();
    proxy.calls.length = 0;

    await kubelet.create('started', status.waiting());
    await kubelet.set('started', status.ready());
    await kubelet.create('never-started', status.waiting());
    await sleep(2500);

    const spy = spyOnObservations();
    const readyComesLast = ({ pod }) => pod?.phase === 'Running' && sleep(2800);
    const service = await start(settings, {
      ...proxy.via(),
      wrapBackend: (backend) => outOfOrder(spy.wrapBackend(backend), readyComesLast),
    });

    await service.sees('never-started', 'stuck');
    expect(statesOf(await service.sees('started', 'ready'))).not.toContain('stuck');
    expect(spy.takePods()).toEqual(['never-started', 'started']);
    expect(proxy.calls.filter(({ list }) => list)).toEqual([]);
  });
});
