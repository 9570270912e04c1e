import { once } from 'node:events';
import { connect, createServer } from 'node:http2';
import { connect as connectTcp, createServer as createTcpServer } from 'node:net';
import { duplexPair } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { DATA, frame, HEADERS, PREFACE } from '../../../gateway/http2-frames.ts';
import { buildkitStandIn, buildxProject } from '../../support/buildx.ts';
import { gatewayWorld } from '../../support/gateway.ts';
import { status } from '../../support/kubelet.ts';
import { tool } from '../../support/tools.ts';
import { withCluster } from '../../support/world.ts';

/** nghttp2 ends a session on an acknowledgement of settings that it did not send. */
const echoPod = (name) =>
  createServer().on('stream', (stream) => {
    stream.on('error', () => {}).respond({ pod: name });
    stream.pipe(stream);
  });

function session(gateway, authority = 'gateway.test') {
  const opened = connect(`http://${authority}`, { createConnection: () => connectTcp(gateway.address) });
  onTestFinished(() => opened.destroy());
  return opened.on('error', () => {});
}

async function call(opened, body = '') {
  const stream = opened.request({ ':method': 'POST' }).end(body);
  const [headers] = await once(stream, 'response');
  return { ...headers, body: await text(stream) };
}

withCluster('the gateway and HTTP/2', () => {
  test('a client in line gets settings and answers to its pings, and then a strict server', async () => {
    const world = await gatewayWorld({ preset: 'buildx' });
    const gateway = await world.gateway();
    const garbage = gateway.dial();
    garbage.socket.write('GET / HTTP/1.1\r\n\r\n');
    await gateway.logs({ outcome: 'bad-input' });
    await garbage.ended;

    const opened = session(gateway);
    await once(opened, 'remoteSettings');
    const body = 'x'.repeat(300_000);
    const answer = call(opened, body);
    await promisify(opened.ping).call(opened);
    await world.has(0, 1);
    await world.addPod('a', echoPod('a'));
    expect(await answer).toMatchObject({ pod: 'a', body });
    expect(await call(opened, 'again')).toMatchObject({ body: 'again' });
  });

  test('an authority keeps to one pod, also if the client waits for settings before its first request', async () => {
    const world = await gatewayWorld();
    for (const name of ['a', 'b', 'c']) await world.addPod(name, echoPod(name));
    const gateway = await world.gateway(['--key-from', 'authority']);
    for (const key of ['one.test', 'two.test', 'three.test']) {
      const { body } = await world.service.api(`GET /v1/pools/runners/select?key=${key}`);
      const opened = session(gateway, `${key}:1234`);
      if (key !== 'one.test') await once(opened, 'remoteSettings');
      expect(await call(opened, key)).toMatchObject({ pod: body.pod.name, body: key });
      opened.close();
      await gateway.logs({ key });
    }
  });

  test.for([
    ['the pool is empty', false, 'it has no pods'],
    ['the service is away', true, 'cannot reach podvigil'],
  ])('a call that gets no pod since %s is told so', async ([, isAway, reason]) => {
    const away = createTcpServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    onTestFinished(() => void away.close());
    await once(away, 'listening');
    const url = isAway ? `http://127.0.0.1:${away.address().port}` : undefined;
    const gateway = await (await gatewayWorld()).gateway(['--grpc', '--wait', '0'], url);
    expect(await call(session(gateway))).toMatchObject({
      'grpc-status': '8',
      'grpc-message': expect.stringContaining(reason),
    });
  });

  test('the calls of a pod that dies end with its verdict, unless it stops in mid-frame', async () => {
    const world = await gatewayWorld();
    const gateway = await world.gateway(['--grpc']);
    const oomKilled = status.failed({ code: 137, reason: 'OOMKilled' });
    const deaths = [
      ['closes', 'oom-killed', (socket) => socket.destroy(), (name) => world.kubelet.set(name, oomKilled)],
      [
        'resets',
        'oom-killed',
        (socket) => socket.resetAndDestroy(),
        (name) => world.kubelet.set(name, oomKilled),
      ],
      ['lingers', 'deleted', () => {}, (name) => world.kubelet.delete(name)],
    ];
    for (const [name, cause, end, report] of deaths) {
      const server = createServer().on('stream', (stream, { ':path': path }) => {
        stream.on('error', () => {});
        if (path === '/begun') stream.respond();
      });
      // The server's own sockets are HTTP/2's, and cannot be reset.
      const pod = await world.addPod(
        name,
        createTcpServer((socket) => {
          const [near, far] = duplexPair();
          socket.pipe(near).pipe(socket);
          server.emit('connection', far);
        }),
      );
      const opened = session(gateway);
      const unanswered = once(opened.request({ ':method': 'POST' }), 'response');
      const begun = opened.request({ ':method': 'POST', ':path': '/begun' });
      await once(begun, 'response');
      const trailers = once(begun, 'trailers');
      pod.sockets.forEach(end);
      await report(name);

      const told = [(await unanswered)[0], (await trailers)[0], await call(opened)];
      opened.destroy();
      await gateway.logs({ outcome: 'broken', cause, pod: expect.stringContaining(name) });
      const { reason } = gateway.connections().at(-1);
      for (const headers of told) {
        expect(headers['grpc-status']).toBe('14');
        expect(decodeURIComponent(headers['grpc-message'])).toContain(reason);
      }
      await world.has(0);
    }

    const half = frame(DATA, 0, 1, Buffer.alloc(100)).subarray(0, 50);
    const torn = await world.addPod(
      'torn',
      createTcpServer((socket) => socket.resume().write(half)),
    );
    const client = gateway.dial();
    client.socket.write(Buffer.concat([PREFACE, frame(HEADERS, 4, 1)]));
    await client.hears(half.toString('latin1'));
    for (const socket of torn.sockets) socket.end();
    expect([await client.ended, client.text]).toEqual(['ECONNRESET', half.toString('latin1')]);
  });

  test.skipIf(!tool('docker-buildx'))('buildx waits in line, and shows why it waited in vain', async () => {
    const world = await gatewayWorld({ preset: 'buildx' });
    const { buildx, folder } = buildxProject();
    const [hasty, patient] = await Promise.all([world.gateway(['--wait', '300ms']), world.gateway()]);

    await buildx('create', '--name', 'hasty', '--driver', 'remote', hasty.url);
    expect(await buildx('build', '--builder', 'hasty', folder)).toMatchObject({
      code: 102,
      stderr: expect.stringContaining('podvigil: No pod of pool runners can take work: it has no pods.'),
    });

    await world.addPod('a', buildkitStandIn());
    await buildx('create', '--name', 'patient', '--driver', 'remote', patient.url);
    await world.kubelet.delete('a');
    await world.has(0, 0);
    const build = buildx('build', '--builder', 'patient', folder);
    await world.has(0, 1);
    await world.addPod('b', buildkitStandIn());
    expect((await build).stderr).toContain('the stand-in was reached');
  });
});
