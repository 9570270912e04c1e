import { expect, test } from 'vitest';
import { PermanentError } from '../../shared/lib/errors.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { refuse, startKubeProxy } from '../support/faults/kube-proxy.ts';
import { readiness, withTable } from '../support/faults/spy.ts';
import { createKubelet, status } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

withCluster("one tenant's trouble", () => {
  test('a 403 stays in its namespace, which catches up afterwards', async () => {
    const world = await newWorld();
    const { kubelet, clock, start } = world;
    const [other, proxy] = [await createKubelet(world.plane.kube), await startKubeProxy(world)];
    await other.create('theirs', status.ready());
    await other.create('slow', status.waiting());
    const pool = { namespace: [kubelet.namespace, other.namespace], startTimeout: '1m' };
    const service = await start({ pool, staleAfter: '1m' }, proxy.via());
    const { api } = service;
    await service.counts({ ready: 1, starting: 1 });

    const refusal = proxy.on(
      ({ path }) => path.includes(other.namespace),
      (response) => refuse(response, 403, 'pods is forbidden'),
    );
    proxy.cut();
    const behind = async () => (await api('GET /v1/status')).body.behind;
    await expect
      .poll(behind)
      .toMatchObject([{ namespace: other.namespace, reason: expect.stringContaining('403') }]);
    await other.delete('theirs');
    await other.set('slow', status.ready());
    await kubelet.create('ours', status.ready());
    await kubelet.create('never-starts', status.waiting(), { metadata: { labels: { alone: 'yes' } } });
    await service.sees('never-starts', 'starting');
    clock.advance(2 * MINUTE);

    await clock.poll(() => readiness(service), 100).toBe(200);
    await service.sees('never-starts', 'stuck');
    expect((await api(`GET /v1/pods/${other.namespace}/slow`)).body.state).toBe('starting');
    for (let i = 0; i < 8; i++)
      expect((await api('GET /v1/pools/runners/select')).body).toMatchObject({
        pod: { name: 'ours' },
        confirmed: true,
      });
    expect((await api(`GET /v1/pools/runners/select?namespace=${other.namespace}`)).body.code).toBe('stale');
    for (const wait of [
      `pods/${other.namespace}/theirs/wait?`,
      'pools/runners/wait?count=2&selector=!alone&',
    ])
      expect((await api(`GET /v1/${wait}timeout=0`)).body).toMatchObject({ outcome: 'timeout', stale: true });
    expect((await api('GET /metrics')).body).toContain('podvigil_caught_up 0');

    refusal.end();
    await clock.poll(behind).toEqual([]);
    await service.counts({ ready: 2, stuck: 1, starting: 0 });
  });

  test('a namespace that is refused from the start is listed once it may be, even after a restart', async () => {
    const world = await newWorld();
    const [other, proxy] = [await createKubelet(world.plane.kube), await startKubeProxy(world)];
    await other.create('theirs', status.ready());
    const refusal = proxy.on(
      ({ path }) => path.includes(other.namespace),
      (response) => refuse(response, 403, 'pods is forbidden'),
    );
    const settings = { pool: { namespace: [world.kubelet.namespace, other.namespace] } };
    await (await world.start(settings, proxy.via())).stop();
    refusal.end();
    await (await world.start(settings, proxy.via())).counts({ ready: 1 });
  });

  test('a huge pod is judged and kept, and disturbs no other', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start({ pool: { logTail: 0, reap: { mode: 'on', failedAfter: 0 } } });
    const many = Array.from({ length: 2000 }, (_, i) => `${'a'.repeat(200)}.example/${i}`);
    const labels = Object.fromEntries(many.slice(0, 1000).map((key) => [key, 'x']));
    await kubelet.create('huge', status.failed(), { metadata: { finalizers: many, labels } });
    await kubelet.create('small', status.failed());

    await service.sees('huge', {
      state: 'failed',
      reap: { decision: 'keep', reason: expect.stringContaining('too large') },
    });
    await expect.poll(kubelet.names).toEqual(['huge']);
    expect(await service.deps.queues.observations.flush()).toBe(true);
  });

  test('a write that can never succeed is counted, and is not tried again', async () => {
    const { kubelet, clock, start } = await newWorld();
    let tries = 0;
    const wrapBackend = (backend) =>
      withTable(backend, {
        async put(item) {
          if (item.body.facts?.name === 'hopeless' && ++tries) throw new PermanentError('too large');
          return backend.table.put(item);
        },
      });
    const service = await start({}, { wrapBackend });
    await kubelet.create('hopeless');
    await expect
      .poll(async () => (await service.api('GET /metrics')).body)
      .toMatch(/tasks_dropped_total\S* 1/);
    clock.advance(20 * SECOND);
    expect(await service.deps.queues.observations.flush()).toBe(true);
    expect(tries).toBe(1);
  });
});
