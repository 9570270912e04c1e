import { expect, test } from 'vitest';
import { startReceiver } from './receiver.ts';
import { incidentAlert, podAlert, send, verdict } from './samples.ts';

const routingKey = 'R'.repeat(32);

async function startPagerDuty(statuses: number[] = []) {
  const { url, requests, json } = await startReceiver((response) =>
    response.writeHead(statuses.shift() ?? 202).end(),
  );
  return {
    json,
    page: (alert) => send(alert, { type: 'pagerduty', url, routingKey }),
    actions: () => requests.map((_, i) => `${json(i).event_action} ${json(i).dedup_key}`),
  };
}

test('an incident triggers and resolves under one key', async () => {
  const { page, actions, json } = await startPagerDuty();
  await page(incidentAlert('opened'));
  await page(incidentAlert('updated', { summary: 'long\n'.repeat(1000) }));
  await page(incidentAlert('resolved'));

  expect(actions()).toEqual(['trigger inc_1', 'trigger inc_1', 'resolve inc_1']);
  expect(json(0)).toMatchObject({
    routing_key: routingKey,
    payload: {
      summary: 'Incident: 30 pods (oom-killed) in builders. It ran out of memory.',
      source: 'prod',
      severity: 'error',
      custom_details: { count: 30, hint: 'Raise its memory limit.', action: 'It will be deleted in 5m.' },
    },
  });
  expect(json(1).payload.summary).toHaveLength(1024);
  expect(json(2).routing_key).toBe(routingKey);
});

test('a pod is keyed by its UID, and resolves when it recovers', async () => {
  const { page, actions } = await startPagerDuty();
  for (const state of ['stuck', 'ready'] as const) await page(podAlert({ pods: [verdict({ state })] }));
  expect(actions()).toEqual(['trigger uid-0', 'resolve uid-0']);
});

test.each([
  [[202, 202], 'delivered', 'HTTP 202'],
  [[504, 202], 'retry', 'HTTP 504'],
  [[202, 500], 'retry', 'the sample is still open'],
])('a sample is closed at once (answers %j)', async (statuses, outcome, answer) => {
  const { page, actions } = await startPagerDuty([...statuses]);
  expect(await page(incidentAlert('opened', { test: true }))).toEqual({
    outcome,
    answer: expect.stringContaining(answer),
  });
  expect(actions()).toEqual(['trigger inc_1', 'resolve inc_1']);
});
