import { expect, test } from 'vitest';
import { MINUTE } from '../../shared/lib/time.ts';
import { startKubeProxy } from '../support/faults/kube-proxy.ts';
import { status, times } from '../support/kubelet.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const reap = { mode: 'on', failedAfter: 0, succeededAfter: 0, stuckAfter: 0 };

withCluster('the reaper', () => {
  test('keeps a Tekton pod while step 65 of 70 runs, and takes it once all have ended', async () => {
    const { kubelet, start } = await newWorld();
    const names = Array.from({ length: 70 }, (_, i) => `step-${i + 1}`);
    const done = (name) => status.container(status.exit({ code: 0, reason: 'Completed' }), { name });
    const working = (name) => status.ready({ name }).containerStatuses[0];
    const service = await start({ pool: { preset: 'tekton', container: undefined, logTail: 0, reap } });
    await kubelet.create(
      'task',
      {
        ...status.unready(),
        containerStatuses: names.map((name, i) => (i < 64 ? done(name) : working(name))),
      },
      { spec: { containers: names.map((name) => ({ name, image: 'step:1' })) } },
    );
    await service.sees('task', { state: 'unready', cause: null, reap: { decision: 'keep' } });

    await kubelet.set('task', { ...status.succeeded(), containerStatuses: names.map(done) });
    await expect.poll(kubelet.names).toEqual([]);
  });

  test('keeps a working pod at the last look, even if the verdict is wrong', async () => {
    const { kubelet, start } = await newWorld();
    // Two statuses under one name mislead the projection, which reads the last.
    const mislead = (pod) => ({
      ...pod,
      status: {
        ...pod.status,
        containerStatuses: [...status.ready().containerStatuses, ...pod.status.containerStatuses],
      },
    });
    const wrapCluster = (cluster) => ({
      ...cluster,
      getPod: (...name) => cluster.getPod(...name).then(mislead),
    });
    const service = await start({ pool: { logTail: 0, reap } }, { wrapCluster });
    await kubelet.create('runner', status.failed());
    await service.sees('runner', {
      reap: { reason: expect.stringContaining('runner is running and ready') },
    });
    expect(await kubelet.names()).toEqual(['runner']);
  });

  test('records its own reap when the answer to the DELETE is lost', async () => {
    const world = await newWorld();
    const { kubelet } = world;
    const proxy = await startKubeProxy(world);
    const lost = proxy.on(
      ({ method }) => method === 'DELETE',
      (response) => void kubelet.delete('dead').then(() => response.destroy()),
      1,
    );
    const service = await world.start({ pool: { logTail: 0, reap } }, proxy.via());
    await kubelet.create('dead', status.failed());

    await service.sees('dead', { state: 'gone', reap: { decision: 'reaped' } });
    expect(lost.calls).toHaveLength(1);
    expect(await kubelet.events()).toMatchObject([{ reason: 'Reaped' }]);
  });

  test.each(BACKENDS)('speeds up a waiting backlog when maxPerMinute is raised (%s)', async (backend) => {
    const { kubelet, clock, start } = await newWorld(backend);
    const at = (maxPerMinute) => start({ pool: { logTail: 0, reap }, reaper: { maxPerMinute } });
    await times(8, (i) => kubelet.create(`dead-${i}`, status.failed()));
    const slow = await at(1);
    const waiting = async () =>
      JSON.stringify((await slow.api('GET /v1/reaper/plan')).body).match(/waits its turn/g);
    await expect.poll(waiting).toHaveLength(7);
    await slow.stop();

    // A waiting pod asks again within five minutes. At the old rate, the last would need seven.
    clock.advance(5 * MINUTE);
    await at(100);
    await expect.poll(kubelet.names).toEqual([]);
  });
});
