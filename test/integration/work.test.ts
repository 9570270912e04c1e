import { expect, test } from 'vitest';
import { SECOND } from '../../shared/lib/time.ts';
import { ago, status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const BUSY = 'podvigil.dev/busy';

withCluster('what became of the work', () => {
  test("a GitLab job holds a drain, and its marker says how it ended, at one request's cost", async () => {
    const [{ kubelet, clock, start }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const marker = (code) => `{"command_exit_code": ${code}, "script": "/scripts-1-2/step_script"}\n`;
    const logs = { passed: marker(0), failed: marker(1), cut: '{"script": "/scripts-1-2/step_script"}\n' };
    const read = [];
    // There is no kubelet to serve a log, so the real request fails for the pod that has none here.
    const wrapCluster = (cluster) => ({
      ...cluster,
      readLog: async (pod, options) =>
        read.push(pod.name) && (logs[pod.name] ?? cluster.readLog(pod, options)),
    });
    const service = await start(
      {
        pool: { preset: 'gitlab', holdDrains: '10m' },
        alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0 }],
      },
      { wrapCluster },
    );
    const names = ['passed', 'failed', 'cut', 'unread'];
    for (const name of names)
      await kubelet.create(name, status.ready(), {
        metadata: {
          annotations: { 'job.runner.gitlab.com/url': 'https://git.example.com/payments/api/-/jobs/2' },
        },
      });
    for (const name of names)
      await expect.poll(async () => (await kubelet.get(name)).metadata.labels[BUSY]).toBe('true');

    for (const name of names) await kubelet.delete(name, 30);
    await service.sees('passed', { work: 'succeeded', retryable: false, logTail: null });
    await service.sees('failed', { work: 'failed', retryable: false });
    await service.sees('cut', { work: 'interrupted', retryable: true });
    await service.sees('unread', { work: 'unknown', retryable: false, logAbsence: 'unavailable' });
    for (const name of names) await kubelet.delete(name);
    for (const name of names) await service.sees(name, 'gone');

    expect(read.sort()).toEqual(names.toSorted());
    await clock
      .poll(() =>
        receiver.ofType('incident.opened').map(({ data }) => [data.team, data.pods.map(({ name }) => name)]),
      )
      .toEqual([['payments', ['cut']]]);
    expect((await service.api('GET /v1/report')).body.rows).toMatchObject([
      { key: 'payments', finished: 4, deaths: 1, retryable: 1 },
    ]);
    expect((await service.api('GET /v1/nodes')).body.nodes).toMatchObject([{ successes: 1 }]);
  });

  test('a builder has work while it is leased, each lease is a job, and one that a restart breaks is a death', async () => {
    const { kubelet, clock, start } = await newWorld();
    const { api, sees } = await start({});
    await kubelet.create('builder', status.ready(), { spec: { restartPolicy: 'Always' } });
    await sees('builder', { state: 'ready', work: 'none' });
    const lease = async () => (await api('POST /v1/pools/runners/leases', { ttl: '1h' })).body;

    const first = await lease();
    expect([first.pod.work, (await api('GET /v1/pods')).body.pods[0].work]).toEqual(['running', 'running']);
    const answers = ['pools/runners/select', `pods/${kubelet.namespace}/builder/wait`, 'pools/runners/wait'];
    for (const path of answers) {
      const { pod, pods = [pod] } = (await api(`GET /v1/${path}`)).body;
      expect([path, pods[0].work]).toEqual([path, 'running']);
    }
    await api(`DELETE /v1/leases/${first.id}`);
    await sees('builder', { work: 'none' });

    await lease();
    await kubelet.set(
      'builder',
      status.ready({ restartCount: 1, lastState: status.exit({ code: 137, reason: 'OOMKilled' }) }),
    );
    await sees('builder', { restarts: 1 });
    clock.advance(10 * SECOND);
    await expect
      .poll(async () => (await api('GET /v1/report')).body.rows)
      .toMatchObject([{ finished: 2, deaths: 1, retryable: 0 }]);
    expect((await api('GET /v1/deaths')).body.deaths).toMatchObject([
      { pod: { work: 'interrupted', cause: { kind: 'oom-killed' } } },
    ]);
  });

  test('the pods of a gang name the one that failed first, and a kill wins a tie', async () => {
    const { kubelet, start } = await newWorld();
    const { sees } = await start({});
    const gang = { metadata: { labels: { 'ray.io/cluster': 'train' } } };
    for (const name of ['a-peer', 'b-killed']) await kubelet.create(name, status.ready(), gang);
    const finishedAt = ago();
    const fail = (name, how) => {
      const failed = status.failed(how);
      failed.containerStatuses[0].state.terminated.finishedAt = finishedAt;
      return kubelet.set(name, failed);
    };
    await fail('a-peer', {});
    await fail('b-killed', { code: 137, reason: 'OOMKilled' });

    await sees('a-peer', {
      work: 'interrupted',
      retryable: false,
      cause: { kind: 'peer-failed', peer: { name: 'b-killed' } },
    });
    await sees('b-killed', { work: 'failed', cause: { kind: 'oom-killed' } });
  });
});
