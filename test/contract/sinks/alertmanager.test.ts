import { describe, expect, onTestFinished, test } from 'vitest';
import { loadSink } from '../../../functions/notify/sinks/load.ts';
import { iso, MINUTE } from '../../../shared/lib/time.ts';
import { hasAlertmanager, startAlertmanager } from './alertmanager.ts';
import { startReceiver } from './receiver.ts';
import { incidentAlert, podAlert, send, verdict } from './samples.ts';

test.each(['/am', '/am/', '/am/api/v2/alerts', '/am/api/v2/alerts/'])(
  'finds the API from %s',
  async (path) => {
    const { url, requests } = await startReceiver();
    await send(podAlert(), { type: 'alertmanager', url: url + path });
    expect(requests[0].path).toBe('/am/api/v2/alerts');
  },
);

describe.skipIf(!hasAlertmanager)('a real Alertmanager', () => {
  async function start() {
    const notified = await startReceiver();
    const { url, firing, stop } = await startAlertmanager(notified.url);
    onTestFinished(stop);
    return {
      firing,
      statuses: () => notified.requests.map((_, i) => notified.json(i).status),
      deliver: async (alert, now = Date.now()) =>
        expect(await send(alert, { type: 'alertmanager', url }, now)).toMatchObject({ outcome: 'delivered' }),
    };
  }

  test('shows one alert firing, updated, then resolved', async () => {
    const { deliver, firing, statuses } = await start();
    await deliver(incidentAlert('opened'));
    await expect.poll(statuses).toEqual(['firing']);

    await deliver(
      incidentAlert('updated', {
        count: 200,
        summary: 'More of them.',
        pods: [verdict({ namespace: 'other' })],
      }),
    );
    const alerts = await firing();
    expect(alerts).toMatchObject([
      {
        labels: { alertname: 'PodvigilIncident', cluster: 'prod', pool: 'builders', cause: 'oom-killed' },
        annotations: { count: '200', description: 'More of them.', hint: 'Raise its memory limit.' },
      },
    ]);
    const { repeatEveryMs } = await loadSink('alertmanager');
    expect(Date.parse(alerts[0].endsAt) - Date.now()).toBeGreaterThan(3 * repeatEveryMs);

    await deliver(incidentAlert('resolved'));
    await expect.poll(statuses).toEqual(['firing', 'resolved']);
    expect(await firing()).toEqual([]);
  });

  test('resolves a pod that recovers, even one stamped by a faster clock', async () => {
    const { deliver, firing } = await start();
    await deliver(podAlert({ pods: [verdict({ state: 'stuck' })] }));
    expect(await firing()).toMatchObject([{ labels: { alertname: 'PodvigilPod', pod: 'runner-0' } }]);
    await deliver(
      podAlert({ cause: null, time: iso(Date.now() + MINUTE), pods: [verdict({ state: 'ready' })] }),
    );
    await expect.poll(firing).toEqual([]);
  });

  test('lets a sample lapse after a minute, but not a real alert', async () => {
    const { deliver, firing } = await start();
    const sentAt = Date.now() - MINUTE + 1000;
    await deliver(incidentAlert('opened', { test: true }, 'sample'), sentAt);
    await deliver(
      incidentAlert('opened', { pool: null, cause: null, pods: [], count: 0, link: null }, 'real'),
      sentAt,
    );
    await expect.poll(firing).toMatchObject([{ labels: { severity: 'warning' } }]);
  });

  test("keeps two teams' incidents about one node apart", async () => {
    const { deliver, firing } = await start();
    for (const team of ['ml', 'web']) await deliver(incidentAlert('opened', { team }, team));
    await deliver(incidentAlert('resolved', { team: 'ml' }, 'ml'));
    await expect.poll(firing).toMatchObject([{ annotations: { team: 'web' } }]);
  });
});
