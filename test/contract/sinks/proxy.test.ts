import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { post } from '../../../functions/notify/sinks/post.ts';
import { nodeBundle } from '../../../scripts/esbuild-options.mjs';
import { runCli, temporaryFolder } from '../../support/cli.ts';
import { PASSWORD, startForwardProxy } from '../../support/forward-proxy.ts';
import { ROOT } from '../../support/tools.ts';
import { startReceiver } from './receiver.ts';
import { settingsFor } from './samples.ts';

const send = (url, timeoutMs = 10_000) => post({ body: '{}', timeoutMs }, settingsFor({ url }), 0);

async function portOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

beforeEach(() => void vi.stubEnv('NO_PROXY', 'nothing.test'));
afterEach(() => void vi.unstubAllEnvs());

test('an https sink is tunnelled, and its certificate is still checked', async () => {
  const folder = temporaryFolder();
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const subject = '-subj /CN=sink -addext subjectAltName=DNS:sink.test,IP:192.0.2.1';
  execFileSync(
    'openssl',
    [...`req -x509 -newkey rsa:2048 -nodes ${subject}`.split(' '), '-keyout', key, '-out', cert],
    { stdio: 'ignore' },
  );
  const heard = [];
  const sink = createServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    ({ url, headers }, response) => {
      heard.push([headers.host, url, headers['proxy-authorization']]);
      response.end();
    },
  );
  const proxy = await startForwardProxy(await portOf(sink));
  // Node reads its extra authorities only at the start, so this takes a process of its own.
  const script = join(folder, 'post.mjs');
  const contents = `import { post } from './functions/notify/sinks/post.ts';
    for (const url of process.argv.slice(2)) console.log((await post({ body: '{}' }, { url }, 0)).answer);`;
  await build({ ...nodeBundle(), splitting: false, stdin: { contents, resolveDir: ROOT }, outfile: script });

  const urls = ['sink.test/hook?a=b', 'other.test/hook', '192.0.2.1/hook', '192.0.2.2/hook'];
  const { stdout, stderr } = await runCli(
    urls.map((url) => `https://${url}`),
    {
      command: [process.execPath, script],
      env: { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: cert, DEBUG: '*' },
    },
  );
  expect([stdout, stderr]).toEqual(['HTTP 200\nno answer: ERR_TLS_CERT_ALTNAME_INVALID\n'.repeat(2), '']);
  expect(proxy.asked).toEqual(urls.map((url) => `CONNECT ${url.split('/')[0]}:443`));
  expect(heard).toEqual([
    ['sink.test', '/hook?a=b', undefined],
    ['192.0.2.1', '/hook', undefined],
  ]);
});

test('an http sink is handed to the proxy, whose credentials are cut from the answer', async () => {
  const proxy = await startForwardProxy(0, ({ headers }, response) =>
    response.writeHead(502).end(`got ${headers['proxy-authorization']} and ${PASSWORD}`),
  );
  vi.stubEnv('HTTP_PROXY', proxy.url);
  expect(await send('http://sink.test:8080/hook?a=b')).toEqual({
    outcome: 'retry',
    answer: 'HTTP 502: got Basic *** and ***',
  });
  expect(proxy.asked).toEqual(['POST http://sink.test:8080/hook?a=b']);
});

test('a sink on loopback is reached directly', async () => {
  const [proxy, { url, requests }] = await Promise.all([startForwardProxy(0), startReceiver()]);
  vi.stubEnv('HTTP_PROXY', proxy.url);
  await send(url);
  expect([requests.length, proxy.asked]).toEqual([1, []]);
});

test.each(['http', 'https'])(
  'a proxy that refuses the password for %s is named, and tried again',
  async (scheme) => {
    const { host } = await startForwardProxy(0);
    vi.stubEnv(`${scheme.toUpperCase()}_PROXY`, `http://vigil:100%wrong@${host}`);
    expect(await send(`${scheme}://sink.test/hook`)).toEqual({
      outcome: 'retry',
      answer: `the proxy ${host} failed: it answered 407`,
    });
  },
);

test("a proxy's answer that cannot be read is not quoted", async () => {
  const server = createTcpServer((client) => client.resume().end('HTTP/1.1 200 OK\r\ns3cret\r\n\r\n'));
  vi.stubEnv('HTTPS_PROXY', `vigil:s3cret@127.0.0.1:${await portOf(server)}`);
  expect(await send('https://sink.test/hook')).toEqual({
    outcome: 'retry',
    answer: expect.stringMatching(/^the proxy (?!.*s3cret)/),
  });
});

test('a silent proxy is given up on at the deadline', async () => {
  vi.stubEnv('HTTPS_PROXY', `127.0.0.1:${await portOf(createTcpServer())}`);
  expect(await send('https://sink.test/hook', 200)).toEqual({
    outcome: 'retry',
    answer: 'no answer within 200ms',
  });
});
