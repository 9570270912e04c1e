import { expect, test } from 'vitest';
import { reloadConfig } from '../../server/reload.ts';
import { configFrom } from '../../shared/config/load.ts';
import { status } from '../support/kubelet.ts';
import { serveLogs } from '../support/kubelet-logs.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const ALWAYS = { spec: { restartPolicy: 'Always' } };
const restarted = (restartCount, how = {}) => status.ready({ restartCount, lastState: status.exit(how) });
const backingOff = (restartCount) => ({
  ...status.unready(),
  containerStatuses: [
    status.container(
      { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 20s restarting failed container' } },
      { restartCount, lastState: status.exit() },
    ),
  ],
});

async function setUp(log, backend = undefined, settings = {}) {
  const { plane, kubelet, start } = await newWorld(backend);
  await serveLogs(plane, kubelet.node, log);
  const service = await start(settings);
  /** What is saved once the pod's log has been asked for. */
  async function saved({ metadata: { uid, name } }) {
    await expect.poll(async () => (await service.deps.store.pods.get(uid))?.log).toBe('done');
    return (await service.pod(name)).logTail;
  }
  return { kubelet, service, saved };
}

withCluster('saved logs', () => {
  test('the end of a log of several MiB is saved', async () => {
    const logs = {
      bar: `${'downloading 42%\r'.repeat(190_000)}\nthe error\n`,
      long: `${`${'x'.repeat(20_000)}\n`.repeat(300)}the error\n`,
    };
    const { kubelet, saved } = await setUp(({ pod }) => logs[pod]);
    for (const name of Object.keys(logs)) {
      const text = await saved(await kubelet.create(name, status.failed()));
      expect(text.slice(-11)).toBe('\nthe error\n');
      expect(text.length).toBeLessThanOrEqual(64 * 1024);
    }
  });

  test('secrets are masked before a log is stored', async () => {
    const log = `${['ghp', 'a1'.repeat(18)].join('_')} and acme_1234\n`;
    const { kubelet, service, saved } = await setUp(log, undefined, { pool: { redact: ['acme_[a-z0-9]+'] } });
    const pod = await kubelet.create('runner', status.failed());
    await saved(pod);
    expect((await service.deps.store.logs.get(pod.metadata.uid)).text).toBe('[redacted] and [redacted]\n');
  });

  test('a new pattern masks a log that is already saved, for a caller and for a sink', async () => {
    const receiver = Object.assign(await startReceiver(), { answer: 503 });
    const alerts = [{ name: 'ops', type: 'webhook', per: 'pod', url: receiver.url, logTail: true }];
    const { kubelet, service, saved } = await setUp('pin acme_1234\n', undefined, { alerts });
    const pod = await kubelet.create('runner', status.failed());
    expect(await saved(pod)).toBe('pin acme_1234\n');

    const runners = {
      namespace: kubelet.namespace,
      selector: 'app=runner',
      container: 'runner',
      redact: ['acme_\\d+'],
    };
    reloadConfig(service.deps, () => configFrom({ pools: { runners }, alerts }));
    expect(await saved(pod)).toBe('pin [redacted]\n');
    await expect.poll(() => receiver.attempts.at(-1)?.body).toContain('pin [redacted]');
  });

  test('a log that does not end in time is asked for again with fewer lines, and its front is never saved', async () => {
    const { kubelet, saved } = await setUp(({ pod, lines }, response) =>
      pod === 'slow' && lines < 200 ? 'the error\n' : void response.write('the front\n'.repeat(10_000)),
    );
    const pods = await Promise.all(['slow', 'endless'].map((name) => kubelet.create(name, status.failed())));
    expect(await Promise.all(pods.map(saved))).toEqual(['the error\n', null]);
  });

  test("a kubelet's error is not saved, and a program's own is", async () => {
    const path = '/var/log/pods/ci_runner_89bcea46/runner/0.log';
    const logs = {
      'no-container': 'unable to retrieve container logs for containerd://5f0c1e',
      'no-file': `failed to try resolving symlinks in path "${path}": lstat ${path}: no such file or directory`,
      own: 'failed to open log file "/tmp/app.log": permission denied\n',
    };
    const { kubelet, saved } = await setUp(({ pod }) => logs[pod]);
    const pods = await Promise.all(Object.keys(logs).map((name) => kubelet.create(name, status.failed())));
    expect(await Promise.all(pods.map(saved))).toEqual([null, null, logs.own]);
  });

  test('the run that crashed is saved, at each crash of a loop', async () => {
    let crash = 'first crash\n';
    const { kubelet, service, saved } = await setUp(({ previous }) => (previous ? crash : 'a new run\n'));
    const pod = await kubelet.create('runner', status.ready(), ALWAYS);
    await kubelet.set('runner', restarted(1));
    await service.sees('runner', { state: 'ready', logTail: crash });

    crash = 'third crash\n';
    await kubelet.set('runner', backingOff(2));
    await service.sees('runner', { restarts: 2, logTail: crash });

    crash = 'unable to retrieve container logs for containerd://5f0c1e';
    await kubelet.set('runner', backingOff(3));
    await service.sees('runner', { restarts: 3 });
    expect(await saved(pod)).toBe('third crash\n');
  });

  test('a crash that comes while a log is being read is saved after it', async () => {
    const held = [];
    const { kubelet, service } = await setUp((_, response) =>
      held.push(response) > 1 ? 'second crash\n' : undefined,
    );
    await kubelet.create('runner', restarted(1), ALWAYS);
    await expect.poll(() => held.length).toBeGreaterThan(0);
    await kubelet.set('runner', restarted(2));
    await service.sees('runner', { restarts: 2 });
    held[0].end('first crash\n');
    await service.sees('runner', { logTail: 'second crash\n' });
  });
});
