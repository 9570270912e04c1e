import { randomBytes } from 'node:crypto';
import { type CloudEvent, HTTP } from 'cloudevents';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { signatures } from '../../../functions/notify/sinks/webhook.ts';
import { startReceiver } from './receiver.ts';
import { cause, incidentAlert, podAlert, send, verdict } from './samples.ts';

const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;

async function deliver(alert, settings = {}, now = Date.now()) {
  const { url, requests, json } = await startReceiver();
  expect(await send(alert, { url, ...settings }, now)).toEqual({
    outcome: 'delivered',
    answer: 'HTTP 200: ok',
  });
  return { ...requests[0], data: json().data };
}

test('signs the test vector', () => {
  expect(signatures('whsec_cG9kdmlnaWwtZXhhbXBsZS1rZXktMjRi', 'evt_1', '1700000000', '{}')).toBe(
    'v1,gSlzGhB08/IkM82NVQ2CK1HeAC+N32Cw+9GwjlKCg8A=',
  );
});

test.each([1, 2])('verifies under each of %i secrets, and under no other', async (count) => {
  const secrets = Array.from({ length: count }, newSecret);
  const { body, headers } = await deliver(incidentAlert('opened', { summary: 'Mémoire 💥' }), {
    secret: secrets.join(' '),
  });
  for (const secret of secrets)
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({ id: headers['webhook-id'] });
  expect(() => new Webhook(newSecret()).verify(body, headers)).toThrow(/signature/);
});

test('a retry keeps the id and the body, and is signed afresh', async () => {
  const secret = newSecret();
  const first = await deliver(podAlert(), { secret }, Date.now() - 3_600_000);
  const second = await deliver(podAlert(), { secret });
  expect(second.body).toBe(first.body);
  expect(() => new Webhook(secret).verify(first.body, first.headers)).toThrow(/too old/);
  expect(new Webhook(secret).verify(second.body, second.headers)).toMatchObject({
    id: first.headers['webhook-id'],
  });
});

test('an incident is a valid CloudEvent', async () => {
  const alert = incidentAlert('opened', { cluster: 'prod eu' });
  const { body, headers } = await deliver(alert);
  const event = HTTP.toEvent({ body, headers }) as CloudEvent;
  expect(event.validate()).toBe(true);
  expect(event).toMatchObject({ id: alert.id, type: alert.type, source: '/podvigil/prod%20eu' });
  const { pool, summary, pods, action, hint, link } = alert;
  expect(event.data).toEqual({
    incident: 'inc_1',
    pool,
    cause,
    summary,
    count: 30,
    pods,
    scope: 'Job ci/train',
    sequence: 1,
    action,
    hint,
    link,
  });
  expect(headers).not.toHaveProperty('webhook-signature');
});

test('the data of a per-pod event is the verdict', async () => {
  const alert = podAlert({ logTail: 'Killed\n', test: true });
  expect((await deliver(alert)).data).toEqual({
    ...verdict(),
    action: alert.action,
    link: alert.link,
    logTail: 'Killed\n',
    logLine: 'Killed',
    test: true,
  });
});

test('stays within 64 KiB by dropping pods and the start of the log', async () => {
  const pods = Array.from({ length: 20 }, () => verdict({ summary: '語'.repeat(1000) }));
  const { body, data } = await deliver(
    incidentAlert('updated', { pods, logTail: `${'"💥'.repeat(50_000)}the end` }),
  );
  expect(Buffer.byteLength(body)).toBeLessThanOrEqual(65_536);
  expect(data.pods.length).toBeGreaterThan(5);
  expect(data.count).toBe(30);
  expect(data.logTail).toMatch(/^["💥]+the end$/u);
});

test('a verdict too large to send loses its labels', async () => {
  const labels = Object.fromEntries(Array.from({ length: 1000 }, (_, i) => [`key-${i}`, 'v'.repeat(63)]));
  const { data } = await deliver(podAlert({ pods: [verdict({ labels })] }));
  expect([data.name, data.labels]).toEqual(['runner-0', {}]);
});
