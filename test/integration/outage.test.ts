import { expect, test } from 'vitest';
import { MINUTE } from '../../shared/lib/time.ts';
import { startKubeProxy } from '../support/faults/kube-proxy.ts';
import { readiness, statesOf } from '../support/faults/spy.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const SELECT = 'GET /v1/pools/runners/select';
const everything = () => true;

withCluster('with the API server out of reach', () => {
  test('podvigil says so, picks unconfirmed and then not at all, and harms nothing', async () => {
    const world = await newWorld();
    const { kubelet, clock, start } = world;
    const proxy = await startKubeProxy(world);
    const receiver = await startReceiver();

    const settings = {
      staleAfter: '10m',
      pool: { logTail: 0, startTimeout: '10m', reap: { mode: 'on', failedAfter: '10m' } },
      alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: '0' }],
    };
    const service = await start(settings, proxy.via());
    await kubelet.create('builder', status.ready());
    await kubelet.create('slow', status.waiting());
    await kubelet.create('dead', status.failed());
    await service.counts({ ready: 1, starting: 1, failed: 1 });

    const outage = proxy.on(everything, (_, call) => call.hangUp());
    proxy.cut();
    await expect.poll(() => readiness(service)).toBe(503);
    expect((await service.api('GET /healthz')).status).toBe(200);
    expect((await service.api(SELECT)).body).toMatchObject({ pod: { name: 'builder' }, confirmed: false });
    await kubelet.set('slow', status.ready());

    clock.advance(11 * MINUTE);
    const refusal = await service.api(SELECT);
    expect(refusal.body).toMatchObject({ status: 503, code: 'stale' });
    expect(refusal.headers.get('retry-after')).not.toBeNull();
    const aboutWatcher = (type) =>
      receiver.ofType(`incident.${type}`).filter(({ data }) => /lost the cluster/.test(data.summary));
    await expect.poll(() => aboutWatcher('opened')).toHaveLength(1);
    await service.sees('dead', {
      reap: { decision: 'due', reason: expect.stringContaining('will be tried again') },
    });
    expect(await kubelet.names()).toEqual(['builder', 'dead', 'slow']);

    expect((await service.pod('builder')).state).toBe('ready');
    expect((await service.pod('slow')).state).toBe('starting');
    expect(aboutWatcher('resolved')).toEqual([]);

    outage.end();
    await expect.poll(() => readiness(service)).toBe(200);
    expect((await service.api(SELECT)).body).toMatchObject({ confirmed: true });
    await clock.poll(() => aboutWatcher('resolved')).toHaveLength(1);
    await expect.poll(kubelet.names).toEqual(['builder', 'slow']);
    expect(statesOf(await service.sees('slow', 'ready'))).not.toContain('stuck');
  });

  test('dead connections are noticed, and dropped once the server answers again', async () => {
    const world = await newWorld();
    const proxy = await startKubeProxy(world);
    // No watch runs into its own deadline during this test.
    const service = await world.start({}, proxy.via(3600));
    const silence = proxy.on(
      ({ path }) => path === '/version',
      () => {},
    );
    proxy.stall();
    await world.kubelet.create('meanwhile', status.ready());

    await world.clock.poll(() => readiness(service), 100).toBe(503);
    silence.end();
    await expect.poll(() => readiness(service)).toBe(200);
    await service.sees('meanwhile', 'ready');
  });

  test("a load balancer's 404 is not taken for a pod that has gone", async () => {
    const world = await newWorld();
    const proxy = await startKubeProxy(world);
    await world.kubelet.create('builder', status.ready());
    const service = await world.start({}, proxy.via());
    proxy.on(everything, (response) => response.writeHead(404).end('default backend - 404'));

    expect((await service.api(SELECT)).body).toMatchObject({ pod: { name: 'builder' }, confirmed: false });
    proxy.cut();
    await expect.poll(() => readiness(service)).toBe(503);
  });
});
