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
