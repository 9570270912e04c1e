import { once } from 'node:events';
import { expect, test } from 'vitest';
import { listen } from '../../../cli/server/http-server.ts';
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
  const server = await listen(handler, '127.0.0.1', 0);
  await expect(fetch(server.url, { signal: client.signal })).rejects.toThrow('aborted');
  await server.close();
  happened.push('closed');
  expect(happened).toEqual(['tidied up', 'closed']);
});
