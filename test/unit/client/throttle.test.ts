import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../../client/client.ts';
import { UnreachableError } from '../../../client/errors.ts';

/** Refuses as API Gateway does, with each status in turn, and then answers. */
async function gateway(statuses, options = {}) {
  const server = createServer((_, response) => {
    const status = statuses.shift() ?? 200;
    response.writeHead(status).end(JSON.stringify(status === 200 ? { outcome: 'met' } : { message: 'No' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return new Client({ url: `http://127.0.0.1:${server.address().port}`, requestTimeout: '1m', ...options });
}

test.each([429, 502, 503, 504])(
  "a gateway's %i passes, also at the start and with no wait",
  async (status) => {
    expect(await (await gateway([status])).select('runners')).toEqual({ outcome: 'met' });
  },
);

test('a wait sits out a throttle for longer than one request would', async () => {
  const client = await gateway(Array(4).fill(429), { requestTimeout: '1s' });

  expect(await client.wait('ci/a', { timeout: '1m', reconnectFor: 0 })).toEqual({ outcome: 'met' });
});

test('a throttle that outlasts the deadline is an error', async () => {
  const client = await gateway(Array(100).fill(429), { requestTimeout: 50 });

  await expect(client.select('runners')).rejects.toBeInstanceOf(UnreachableError);
});

test('a wrong URL fails at the first answer', async () => {
  await expect((await gateway([404])).wait('ci/a')).rejects.toThrow('not as podvigil does');
});
