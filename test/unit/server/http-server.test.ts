import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../../server/http-server.ts';
import { sleep } from '../../../shared/lib/time.ts';

test('closing waits for a request that is still tidying up after its client has hung up', async () => {
  const client = new AbortController();
  const happened = [];
  const handler = async (_, { signal }) => {
    client.abort();
    await once(signal, 'abort');
    await sleep(100);
    happened.push('tidied up');
    return {};
  };
  const server = await listen(handler, '127.0.0.1', 0, console);
  await expect(fetch(server.url, { signal: client.signal })).rejects.toThrow('aborted');
  await server.close();
  happened.push('closed');
  expect(happened).toEqual(['tidied up', 'closed']);
});

async function echoing() {
  const server = await listen(async ({ body }) => ({ body }), '127.0.0.1', 0, console);
  onTestFinished(() => server.close());
  return server;
}

const OVERSIZED = [
  ['POST', 'content-length: 1000000000', ''],
  ['GET', 'content-length: 1000000000', ''],
  ['POST', 'content-length: 1000000000\r\nexpect: 100-continue', ''],
  ['POST', 'transfer-encoding: chunked', 'fffffff\r\n'],
];

test('a body that is announced or found to be too large gets its 413 at once, and the rest is not read', async () => {
  const { port } = new URL((await echoing()).url);
  await Promise.all(
    OVERSIZED.map(async ([method, header, start]) => {
      const socket = connect(Number(port), '127.0.0.1').on('error', () => {});
      socket.write(`${method} / HTTP/1.1\r\nhost: localhost\r\n${header}\r\n\r\n${start}`);
      const wasCutOff = new Promise((resolve) =>
        socket.write(Buffer.alloc(64 << 20), (error) => resolve(Boolean(error) || socket.destroyed)),
      );
      expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 413 .*"code":"body-too-large"/s);
      expect(await wasCutOff, header).toBe(true);
    }),
  );
});

test('a body of 64 KB is read whole, and fetch is told why one of many megabytes is not', async () => {
  const { url } = await echoing();
  const body = 'x'.repeat(64 << 10);
  expect(await (await fetch(url, { method: 'POST', body })).text()).toBe(body);
  const refused = await fetch(url, { method: 'POST', body: body.repeat(200) });
  expect(await refused.json()).toMatchObject({ status: 413, code: 'body-too-large' });
});
