import { describe, expect, test } from 'vitest';
import { post } from '../../../functions/notify/sinks/post.ts';
import { startReceiver } from './receiver.ts';
import { podAlert, send, settingsFor } from './samples.ts';

const HTTP_SINKS = ['webhook', 'slack', 'discord', 'teams', 'pagerduty', 'alertmanager'] as const;
const NOW = Date.parse('2026-03-01T10:00:00Z');

async function receiptFrom(answer, timeoutMs = 10_000) {
  const { url } = await startReceiver(answer);
  return post({ body: '{}', timeoutMs }, settingsFor({ url }), NOW);
}

test.each([
  ['delivered', [200, 202, 204]],
  ['retry', [401, 403, 404, 408, 429, 500, 502, 503]],
  ['rejected', [400, 410, 413, 415, 422]],
])('%s: %j', async (outcome, statuses) => {
  for (const status of statuses)
    expect(await receiptFrom((response) => response.writeHead(status).end())).toEqual({
      outcome,
      answer: `HTTP ${status}`,
    });
});

test.each([
  ['7', '', 7000],
  ['Sun, 01 Mar 2026 10:01:00 GMT', '', 60_000],
  ['2', '{"retry_after":1.25}', 1250],
  ['2', '{"retry_after":"soon"}', 2000],
  ['soon', '', undefined],
])('Retry-After %s with the body %j', async (header, body, wait) => {
  const result = await receiptFrom((response) =>
    response.writeHead(429, { 'retry-after': header }).end(body),
  );
  expect(result.retryAfterMs).toBe(wait);
});

test('a silent receiver is given up on at the deadline', async () => {
  expect(await receiptFrom(() => {}, 200)).toEqual({ outcome: 'retry', answer: 'no answer within 200ms' });
});

test('a dropped connection is retried', async () => {
  expect(await receiptFrom((response) => response.destroy())).toEqual({
    outcome: 'retry',
    answer: 'no answer: ECONNRESET',
  });
});

test('a 200 whose body stalls counts as delivered', async () => {
  expect((await receiptFrom((response) => response.write('o'), 2000)).outcome).toBe('delivered');
});

test('an endless answer is cut to one short line without waiting for the deadline', async () => {
  const { answer } = await receiptFrom(
    (response) => response.writeHead(500).write('\u001b[31mno\r\n way'.repeat(9000)),
    600_000,
  );
  expect(answer).toMatch(/^HTTP 500: no way[a-z ]+…$/);
  expect(answer).toHaveLength(200);
});

test('credentials in the URL become Basic auth', async () => {
  const { url, requests } = await startReceiver();
  await send(podAlert(), { url: `${url.replace('//', '//me:p%40ss%@')}/in?sig=a%2Fb` });
  expect(requests[0]).toMatchObject({
    path: '/in?sig=a%2Fb',
    headers: { authorization: `Basic ${btoa('me:p@ss%')}` },
  });
});

test('an answer that is cut inside a secret shows none of it', async () => {
  const { url } = await startReceiver((response) =>
    response.end(`${' '.repeat(16 * 1024 - 10)}hushhushhushhush`),
  );
  expect((await send(podAlert(), { url: `${url}/hushhushhushhush` })).answer).toBe('HTTP 200');
});

describe.each(HTTP_SINKS)('%s', (type) => {
  test('follows no redirect', async () => {
    const elsewhere = await startReceiver();
    const { url } = await startReceiver((response) =>
      response.writeHead(307, { location: elsewhere.url }).end(),
    );
    expect(await send(podAlert(), { type, url })).toEqual({
      outcome: 'retry',
      answer: expect.stringContaining('redirects are not followed'),
    });
    expect(elsewhere.requests).toEqual([]);
  });

  test('repeats no secret that the receiver echoes', async () => {
    const secret = `whsec_${'hush'.repeat(8)}`;
    const routingKey = 'hush-routing';
    const { url } = await startReceiver((response, { path, headers }) => {
      const echoes = [
        path,
        decodeURIComponent(path),
        encodeURIComponent(path),
        path.toUpperCase().replaceAll('/', '\\/'),
      ];
      response
        .writeHead(400)
        .end(['bad', headers.host, headers.authorization, secret.slice(6), routingKey, ...echoes].join(' '));
    });
    const { answer } = await send(podAlert(), {
      type,
      secret,
      routingKey,
      url: `${url.replace('//', '//me:hush@')}/hushpath?sig=hush%2Fsig`,
    });
    expect(answer).toMatch(/^HTTP 400: bad \*\*\*/);
    expect(answer).not.toMatch(/hush|127\.0|bWU6/i);
  });
});
