import { expect, test } from 'vitest';
import { SECOND } from '../../shared/lib/time.ts';
import { status } from '../support/kubelet.ts';
import { serveLogs } from '../support/kubelet-logs.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const LINE = 'RuntimeError: CUDA error: uncorrectable ECC error encountered in zebrafish';
const OWNED = {
  metadata: { ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid: 'job-uid' }] },
};
const sink = (name, { url }, more = {}) => ({ name, type: 'webhook', url, per: 'pod', ...more });

withCluster('what a log shows', () => {
  test("a GPU's fault is told once and rightly, and its words go only to the sink that gets logs", async () => {
    const { plane, kubelet, clock, start } = await newWorld();
    const [plain, trusted] = [await startReceiver(), await startReceiver()];
    await serveLogs(plane, kubelet.node, `${LINE}\n`);
    const service = await start({
      pool: { explainOnOwner: true },
      alerts: [sink('plain', plain), sink('trusted', trusted, { logTail: true })],
    });
    const expected = { cause: { kind: 'node-fault' }, work: 'interrupted', retryable: true };
    clock.stop();
    await kubelet.create('runner', status.failed(), OWNED);
    await service.sees('runner', { ...expected, logLine: LINE });
    await clock.poll(kubelet.events, SECOND).toHaveLength(1);
    await clock.poll(() => plain.events.length && trusted.events.length, SECOND).toBe(1);

    expect(plain.events).toMatchObject([{ type: 'dev.podvigil.pod.failed', data: expected }]);
    expect(trusted.events).toMatchObject([{ data: { ...expected, logLine: LINE } }]);
    const answers = await Promise.all(
      ['pools/runners/pods', 'history', 'deaths', 'alerts/deliveries'].map((path) =>
        service.api(`GET /v1/${path}`),
      ),
    );
    expect(answers.map((answer) => answer.status)).toEqual([200, 200, 200, 200]);
    expect(answers[3].body.deliveries).toHaveLength(2);
    expect(JSON.stringify([plain.events, await kubelet.events(), answers, service.lines])).not.toContain(
      'zebrafish',
    );
  });

  test("a pool's rule reads the log, past one that runs away", async () => {
    const { plane, kubelet, start } = await newWorld();
    await serveLogs(plane, kubelet.node, `${'a'.repeat(60)}!\nlicense server lm-1 unreachable\n`);
    const rules = [
      { log: '^(a+)+$', summary: 'Never.' },
      { log: 'license server .* unreachable', summary: 'The licence server was down.', retryable: true },
      { exitCode: 1, summary: 'Anything else.' },
    ];
    const service = await start({ pool: { rules } });
    await kubelet.create('runner', status.failed());
    await service.sees('runner', { summary: expect.stringContaining('licence server'), work: 'interrupted' });
  });

  test('a log that never comes holds the alert for three seconds', async () => {
    const { kubelet, clock, start } = await newWorld();
    const receiver = await startReceiver();
    let answer = (_log) => {};
    const readLog = () =>
      new Promise((resolve) => {
        answer = resolve;
      });
    const wrapCluster = (cluster) => ({ ...cluster, readLog });
    const service = await start({ alerts: [sink('ops', receiver)] }, { wrapCluster });
    clock.stop();
    const { metadata } = await kubelet.create('runner', status.failed());
    await expect.poll(async () => (await service.deps.store.pods.get(metadata.uid))?.log).toBe('pending');
    expect(receiver.events).toEqual([]);
    clock.advance(3 * SECOND);
    await expect.poll(() => receiver.events).toMatchObject([{ data: { cause: { kind: 'exit-error' } } }]);
    answer('');
  });

  test("a node's condition that follows an exit becomes its cause", async () => {
    const { plane, kubelet, start } = await newWorld();
    const service = await start({ pool: { logTail: 0 } });
    const resources = { limits: { 'nvidia.com/gpu': 1 } };
    await kubelet.create('runner', status.failed(), {
      spec: { containers: [{ name: 'runner', image: 'runner:1', resources }] },
    });
    await service.sees('runner', { cause: { kind: 'exit-error' } });
    const fault = status.condition('AcceleratedHardwareReady', 'False', { reason: 'NvidiaXID79Error' });
    await plane.kube('PATCH', `/api/v1/nodes/${kubelet.node}/status`, {
      status: { conditions: [status.condition('Ready', 'True'), fault] },
    });
    await expect
      .poll(async () => (await service.api('GET /v1/deaths')).body.deaths)
      .toMatchObject([{ pod: { retryable: true } }]);
    await service.sees('runner', { cause: { kind: 'node-fault' }, work: 'interrupted' });
  });
});
