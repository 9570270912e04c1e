import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tool } from '../../support/tools.ts';
import { startProgram } from './program.ts';

export const hasAlertmanager = Boolean(tool('prometheus-alertmanager'));

/** A real Alertmanager on loopback, with clustering off. It passes its notifications on to `notifyUrl`. */
export async function startAlertmanager(notifyUrl?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-alertmanager-'));
  const config = join(folder, 'config.json');
  writeFileSync(
    config,
    JSON.stringify({
      route: { receiver: 'test', group_by: ['...'], group_wait: '0s', group_interval: '1s' },
      receivers: [{ name: 'test', webhook_configs: notifyUrl ? [{ url: notifyUrl }] : [] }],
    }),
  );
  const { url, stop } = await startProgram(
    tool('prometheus-alertmanager'),
    (port) => [
      `--config.file=${config}`,
      `--storage.path=${folder}`,
      `--web.listen-address=127.0.0.1:${port}`,
      '--cluster.listen-address=',
    ],
    '/-/ready',
  );
  return {
    url,
    firing: async () => (await fetch(`${url}/api/v2/alerts`, { signal: AbortSignal.timeout(10_000) })).json(),
    async stop() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
