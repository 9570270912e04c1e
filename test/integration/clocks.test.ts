import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { skewedClock, skewedEnv } from '../support/clock.ts';
import { readiness } from '../support/faults/spy.ts';
import { ago, status } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

withCluster('clocks that disagree', () => {
  test('a host an hour ahead reaps no new pod, and says that it is ahead', async () => {
    const { kubelet, plane, spawn } = await newWorld();
    const variables = skewedEnv(HOUR);
    const service = await spawn(
      { pool: { logTail: 0, reap: { mode: 'on', stuckAfter: '10m' } } },
      { variables },
    );
    await kubelet.create('new', status.waiting());
    await kubelet.create('just-failed', status.failed());
    await kubelet.create('long-dead', status.failed({ since: 6 * MINUTE }));

    await expect.poll(kubelet.names).toEqual(['just-failed', 'new']);
    expect(await service.pod('new')).toMatchObject({ state: 'starting', reap: { decision: 'keep' } });
    expect((await service.api('GET /v1/status')).body.clockSkewSeconds).toBeCloseTo(3600, -1);
    const flags = ['--kubeconfig', plane.kubeconfig, '-n', kubelet.namespace, '--port', '0'];
    const doctor = await runCli(['doctor', ...flags], { env: variables });
    expect(doctor.stdout).toMatch(/warn.*clock skew: this machine is (1h|59m).* ahead of the cluster/);
  });

  test('with the host 90 s ahead, a wait knows its own pod', async () => {
    const { kubelet, start } = await newWorld();
    const { api } = await start({}, { hostClock: skewedClock(90 * SECOND) });
    const wait = `GET /v1/pods/${kubelet.namespace}/runner/wait`;
    const { resume } = (await api(`${wait}?timeout=0`)).body;
    await kubelet.create('runner', status.ready());
    expect((await api(`${wait}?timeout=20s&resume=${resume}`)).body.outcome).toBe('met');
  });

  test('what a clock wrote before it was put back holds nothing up', async () => {
    const { kubelet, clock, start } = await newWorld();
    const settings = {
      pool: { logTail: 0, reap: { mode: 'on', failedAfter: 0 } },
      reaper: { maxPerMinute: 1 },
    };
    clock.advance(HOUR);
    const ahead = await start(settings);
    await kubelet.create('first', status.failed());
    await expect.poll(kubelet.names).toEqual([]);
    await ahead.stop();
    const corrected = await start(settings, { hostClock: skewedClock() });

    expect(await readiness(corrected)).toBe(200);
    expect(Date.parse((await corrected.api('GET /v1/status')).body.observedAt)).toBeLessThan(
      Date.now() + MINUTE,
    );
    await kubelet.create('second', status.failed());
    await expect.poll(kubelet.names).toEqual([]);
  });

  test("a node's clock that is ahead breaks no lease, and delays no reap", async () => {
    const { kubelet, plane, start } = await newWorld();
    const service = await start({ pool: { logTail: 0, reap: { mode: 'on', failedAfter: '1s' } } });
    await plane.kube('POST', '/api/v1/namespaces/default/events', {
      metadata: { generateName: 'rebooted-' },
      involvedObject: { kind: 'Node', name: kubelet.node },
      reason: 'Rebooted',
      firstTimestamp: ago(-HOUR),
      lastTimestamp: ago(-HOUR),
    });
    await expect.poll(async () => (await service.deps.nodes.read(kubelet.node)).facts.events).toHaveLength(1);
    await kubelet.create('later', status.ready());
    await service.sees('later', 'ready');
    const { id } = (await service.api('POST /v1/pools/runners/leases', {})).body;
    expect((await service.api(`PUT /v1/leases/${id}`)).body.status).toBe('held');

    await kubelet.create('dead', status.failed({ since: -HOUR }));
    await expect.poll(kubelet.names).toEqual(['later']);
  });
});
