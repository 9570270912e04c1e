import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkTable } from '../../shared/adapters/embedded/integrity.ts';
import { LmdbTable } from '../../shared/adapters/embedded/lmdb-table.ts';
import { runCli, temporaryFolder } from '../support/cli.ts';
import { canFillDisk, diskOf } from '../support/faults/disk.ts';
import { status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const messagesOf = ({ stderr }, level) =>
  [...stderr.matchAll(new RegExp(`"level":"${level}","message":"([^"]*)"`, 'g'))].map(
    ([, message]) => message,
  );

withCluster('a full disk', () => {
  test.skipIf(!canFillDisk)(
    'serve says so, deletes and sends nothing, and carries on once there is room',
    async () => {
      const { plane, kubelet, spawn } = await newWorld();
      const receiver = await startReceiver();
      const service = await spawn({
        pool: { reap: { mode: 'on', failedAfter: 0 } },
        alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, per: 'pod' }],
      });
      const disk = diskOf(service.child);
      const state = async () => (await service.api('GET /v1/status')).body;
      await kubelet.create('alive', status.ready());
      await service.sees('alive', 'ready');

      for (const round of [1, 2]) {
        disk.fill();
        await times(10, (i) => kubelet.create(`dead-${round}-${i}`, status.failed()));
        await expect
          .poll(state)
          .toMatchObject({ caughtUp: false, storageFault: expect.stringContaining('full') });
        const sent = receiver.attempts.length;
        expect(await service.api('GET /readyz')).toMatchObject({
          status: 503,
          body: { detail: expect.stringContaining('full') },
        });
        expect((await service.api('GET /healthz')).status).toBe(200);
        expect((await service.api('GET /v1/pools/runners/select')).body.pod.name).toBe('alive');
        expect((await service.api('POST /v1/pools/runners/leases', {})).body).toMatchObject({
          status: 503,
          code: 'busy',
        });
        expect(await kubelet.names()).toHaveLength(11);
        expect(receiver.attempts).toHaveLength(sent);

        disk.free();
        await expect.poll(kubelet.names).toEqual(['alive']);
        await expect.poll(state).toMatchObject({ caughtUp: true, storageFault: null });
        for (let i = 0; i < 10; i++)
          await service.sees(`dead-${round}-${i}`, { reap: { decision: 'reaped' } });
        expect(messagesOf(service, 'error')).toEqual(
          Array(round).fill(expect.stringContaining('disk is full')),
        );
      }
      expect(service.stderr).not.toMatch(/"level":"warn".*disk/);

      disk.fill();
      await expect.poll(state).toMatchObject({ caughtUp: false });
      const doctor = ['doctor', '--kubeconfig', plane.kubeconfig, '--data', temporaryFolder()];
      expect((await runCli([...doctor, '--url', service.url])).stdout).toContain('can store nothing');
      expect((await service.kill('SIGTERM')).code).toBe(0);
      await (await spawn()).sees('dead-1-0', 'gone');
    },
  );

  test.skipIf(!canFillDisk)(
    'a lease that could not be renewed keeps its slot until its holder is back',
    async () => {
      const { kubelet, spawn } = await newWorld();
      await kubelet.create('runner', status.ready());
      const { api, child, sees } = await spawn({ pool: { maxLeasesPerPod: 1 } });
      await sees('runner', 'ready');
      const lease = async (body) => (await api('POST /v1/pools/runners/leases', body)).body;
      const fault = async () => (await api('GET /v1/status')).body.storageFault;
      const [disk, { id }] = [diskOf(child), await lease({ ttl: '4s' })];
      const { expiresAt } = (await api(`PUT /v1/leases/${id}`)).body;
      disk.fill();
      await kubelet.create('dead', status.failed());
      await expect.poll(fault).not.toBeNull();
      await expect.poll(Date.now).toBeGreaterThan(Date.parse(expiresAt) + 2000);
      disk.free();
      await expect.poll(fault).toBeNull();
      expect(await lease({})).toMatchObject({ code: 'no-pod-available' });
      expect(await lease({ pod: 'runner', rejoin: id })).toMatchObject({ status: 'held', rejoined: true });
    },
  );

  test('an older backup frees no slot that has been leased since', async () => {
    const { kubelet, start, folder } = await newWorld();
    const [settings, file] = [{ pool: { maxLeasesPerPod: 1 } }, join(temporaryFolder(), 'backup')];
    const lease = async ({ api }) =>
      (await api('POST /v1/pools/runners/leases', { ttl: '1h', wait: '1s' })).body;
    await kubelet.create('runner', status.ready());
    const first = await start(settings);
    await first.api(`DELETE /v1/leases/${(await lease(first)).id}`);
    await first.stop();
    expect((await runCli(['export', '--data', folder, file])).code).toBe(0);
    const second = await start(settings);
    const held = await lease(second);
    await second.stop();
    expect((await runCli(['import', '--data', folder, '--overwrite', file])).code).toBe(0);

    const third = await start(settings);
    expect(await lease(third)).toMatchObject({ code: 'no-pod-available' });
    expect((await third.api(`PUT /v1/leases/${held.id}`)).body.status).toBe('held');
  });
});

async function filledTable(folder = temporaryFolder()) {
  const table = new LmdbTable(folder);
  for (const version of [1, 2])
    await times(500, (i) => {
      const indexes = { list: { partition: 'all', sort: String(i) } };
      return table.put({ pk: `pod#${i}`, sk: '-', version, format: 1, body: 'x'.repeat(i * 20), indexes });
    });
  await table.close();
  return { folder, file: join(folder, 'table.mdb') };
}

const DAMAGE = {
  'cut in half': (bytes) => bytes.subarray(0, bytes.length / 2),
  'cut to its headers': (bytes) => bytes.subarray(0, 8192),
  'cut inside its headers': (bytes) => bytes.subarray(0, 100),
  'all garbage': (bytes) => randomBytes(bytes.length),
  'all zeros': (bytes) => bytes.fill(0),
  'garbage after its headers': (bytes) => bytes.fill(randomBytes(4099), 8192),
  'zeros in the middle': (bytes) => bytes.fill(0, bytes.length / 4, (bytes.length * 3) / 4),
};

describe('a damaged table', () => {
  test.each(Object.keys(DAMAGE))('%s is refused, with the folder and the remedy', async (kind) => {
    const { folder, file } = await filledTable();
    writeFileSync(file, DAMAGE[kind](readFileSync(file)));
    expect(() => checkTable(folder)).toThrow(
      `${folder} is damaged. Restore table.mdb from a backup, or move it away`,
    );
  });

  test('a sound one passes, unchanged', async () => {
    const { folder, file } = await filledTable();
    const before = readFileSync(file);
    checkTable(folder);
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  withCluster('in the CLI', () => {
    test('serve and doctor say so', async () => {
      const { plane, folder } = await newWorld();
      const { file } = await filledTable(folder);
      writeFileSync(file, DAMAGE['cut in half'](readFileSync(file)));
      const flags = ['--kubeconfig', plane.kubeconfig, '--data', folder, '--port', '0'];
      const words = expect.stringContaining(`${folder} is damaged`);
      expect(await runCli(['serve', ...flags])).toMatchObject({ code: 2, stderr: words });
      expect(await runCli(['doctor', ...flags])).toMatchObject({ code: 1, stdout: words });
    });
  });
});
