import { expect, onTestFinished, test } from 'vitest';
import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';
import { startKubeProxy } from '../support/faults/kube-proxy.ts';
import { readiness, spyOnObservations, statesOf } from '../support/faults/spy.ts';
import { status, times } from '../support/kubelet.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

/** Each observation is handled by itself, after `holdUp` has had its say. */
const outOfOrder = (backend, holdUp) => ({
  ...backend,
  consume(handlers, signal) {
    const observations = async ({ Records }, context) => {
      const one = async (record) => {
        await holdUp(record.body);
        return (await handlers.observations({ Records: [record] }, context)).batchItemFailures;
      };
      return { batchItemFailures: (await Promise.all(Records.map(one))).flat() };
    };
    return backend.consume({ ...handlers, observations }, signal);
  },
});

withCluster('a watcher that starts from a checkpoint', () => {
  test('tells of a death while its list is still under way, and of nothing else', async () => {
    const { kubelet, start } = await newWorld();
    await times(2, (i) => kubelet.create(`runner-${i}`, status.ready()));
    const first = await start();
    await first.counts({ ready: 2 });
    await first.stop();
    let endList = () => {};
    const listing = new Promise((resolve) => {
      endList = resolve;
    });
    const slowToList = (cluster) => ({
      ...cluster,
      list: (scope, ...rest) =>
        scope.resource === 'pods'
          ? listing.then(() => cluster.list(scope, ...rest))
          : cluster.list(scope, ...rest),
      // The list outlasts every watch.
      async watch(scope, ...rest) {
        const batches = await cluster.watch(scope, ...rest);
        return (async function* () {
          for await (const batch of batches) {
            yield batch.slice(0, scope.resource === 'pods' ? 1 : undefined);
            if (scope.resource === 'pods' && batch.length > 0) return;
          }
        })();
      },
    });
    // Another rule makes it list.
    const service = await start({ pool: { startTimeout: '1h' } }, { wrapCluster: slowToList, waits: false });
    onTestFinished(() => endList());

    await kubelet.create('new', status.ready());
    await kubelet.create('other', status.failed(), { metadata: { labels: { app: 'other' } } });
    await kubelet.set('runner-0', status.failed());
    await kubelet.delete('runner-1');

    await service.counts({ failed: 1, gone: 1, ready: 0 });
    endList();
    await service.counts({ failed: 1, gone: 1, ready: 1 });
    expect(statesOf(await service.pod('runner-0'))).toEqual(['ready', 'failed']);
  });

  test.each(BACKENDS)(
    'sends only what changed, and calls nothing stuck that became ready while it was away (%s)',
    async (backend) => {
      const world = await newWorld(backend);
      const { kubelet, clock, start } = world;
      const proxy = await startKubeProxy(world);
      const settings = { pool: { startTimeout: '1m' } };
      await times(5, (i) => kubelet.create(`same-${i}`, status.ready()));
      const first = await start(settings, proxy.via());
      await first.counts({ ready: 5 });
      // On SQS the first list is repeated after a minute, which must not fall into the second run.
      const checkpoint = async () => (await first.deps.store.watcher.get(SINGLETON_ID)).checkpoint;
      clock.advance(MINUTE);
      await clock.poll(async () => (await checkpoint()).relistAt - clock.now()).toBeGreaterThan(30 * MINUTE);
      // Being caught up does not wait for the Jobs.
      await clock
        .poll(async () => (await checkpoint()).positions)
        .toHaveProperty([`jobs/${kubelet.namespace}`]);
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
      clock.advance(2 * MINUTE);

      const spy = spyOnObservations();
      // Long enough for several sweeps, which would call it stuck if a heartbeat had gone ahead.
      const readyComesLast = async ({ pod }) => {
        for (let step = 0; pod?.phase === 'Running' && step < 6; step++)
          await sleep(100).then(() => clock.advance(SECOND));
      };
      const service = await start(settings, {
        ...proxy.via(),
        wrapBackend: (backend) => outOfOrder(spy.wrapBackend(backend), readyComesLast),
      });

      await service.sees('never-started', 'stuck');
      expect(statesOf(await service.sees('started', 'ready'))).not.toContain('stuck');
      expect(spy.takePods()).toEqual(['never-started', 'started']);
      expect(proxy.calls.filter(({ list }) => list)).toEqual([]);
    },
  );
});
