import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { follow, gatewayWorld, listening, statusOf } from '../../support/gateway.ts';
import { status, times } from '../../support/kubelet.ts';
import { withCluster } from '../../support/world.ts';

const oomKilled = () => status.failed({ code: 137, reason: 'OOMKilled' });

/** Passes requests on to the service. Its answers can be held back, and it can be away. */
async function serviceLink(service) {
  const link = { isAway: false, held: undefined };
  const server = await listening(
    createServer((near) => {
      if (link.isAway) return near.destroy();
      const far = connect(Number(new URL(service.url).port), '127.0.0.1').on('error', () => near.destroy());
      near.on('close', () => far.destroy()).pipe(far);
      far.on('data', async (data) => {
        await link.held;
        near.write(data);
      });
    }),
  );
  return Object.assign(link, {
    url: `http://127.0.0.1:${server.address().port}`,
    cut() {
      link.isAway = true;
      for (const socket of server.sockets) socket.destroy();
    },
  });
}

withCluster('the gateway', () => {
  test('it spreads connections, lets a server speak first, passes a half-close on, and logs each', async () => {
    const world = await gatewayWorld();
    for (const name of ['a', 'b']) await world.addPod(name);
    const gateway = await world.gateway(['--status-port', '0']);
    const first = gateway.dial();
    const name = await first.pod();
    expect(await gateway.dial().pod()).not.toBe(name);
    await world.has(2);

    first.socket.end('hello ');
    expect([await first.ended, first.text]).toEqual(['end', `${name}\nhello bye`]);
    await gateway.logs({ outcome: 'closed', pod: `${world.kubelet.namespace}/${name}`, bytesIn: 6 });
    await world.has(1);
    const { body } = await (await statusOf(gateway))('GET /metrics');
    expect(body).toMatch(/^podvigil_gateway_open 1$/m);
    expect(body).toContain('podvigil_gateway_connections_total{outcome="closed"} 1');
  });

  test('a client that does not read holds its pod back, and loses no byte when the pod ends in order', async () => {
    const world = await gatewayWorld();
    const pod = await world.addPod('a', createServer());
    const gateway = await world.gateway();
    const client = connect(gateway.address).pause();
    const [sender] = await once(pod, 'connection');
    const block = randomBytes(1 << 20);
    let blocks = 0;
    // A slow machine only makes this stop sooner.
    const isTaken = () =>
      new Promise((resolve) => {
        sender.write(block, () => resolve(true));
        setTimeout(resolve, 300, false);
      });
    do expect(++blocks).toBeLessThan(100);
    while (await isTaken());
    sender.end();
    await world.kubelet.set('a', status.succeeded());
    await world.has(0);

    expect((await buffer(client)).equals(Buffer.concat(Array(blocks).fill(block)))).toBe(true);
    await gateway.logs({ outcome: 'closed', bytesOut: blocks << 20 });
  });

  test('a pod that has closed its side still gets all that the client sends', async () => {
    const world = await gatewayWorld();
    const pod = await world.addPod('a', createServer({ allowHalfOpen: true }));
    const client = (await world.gateway()).dial();
    const [receiver] = await once(pod, 'connection');
    receiver.end();
    await client.ended;
    const bytes = randomBytes(8 << 20);
    client.socket.end(bytes);
    expect((await buffer(receiver)).equals(bytes)).toBe(true);
    await world.has(0);
  });

  test('a death resets every connection of the pod, and is logged also if the sockets closed first', async () => {
    const world = await gatewayWorld();
    const pod = await world.addPod('a');
    const gateway = await world.gateway();
    const clients = await times(4, () => gateway.dial());
    for (const client of clients) await client.pod();
    // The first lease was the one that watched the pod.
    clients[0].socket.resetAndDestroy();
    await world.has(3);
    await expect.poll(() => pod.sockets.size).toBe(3);
    await world.kubelet.set('a', oomKilled());
    for (const client of clients.slice(1)) expect(await client.ended).toBe('ECONNRESET');
    await expect
      .poll(() => gateway.connections().filter(({ cause }) => cause === 'oom-killed').length)
      .toBe(3);

    const crashing = await world.addPod('b');
    const last = gateway.dial({ allowHalfOpen: false });
    await last.pod();
    for (const socket of crashing.sockets) socket.destroy();
    await world.kubelet.set('b', status.failed());
    await gateway.logs({ outcome: 'broken', cause: 'exit-error' });
    await world.has(0);
  });

  test('a key has one pod within its cap, and only a client that is on a draining pod may join it', async () => {
    const world = await gatewayWorld({ maxLeasesPerPod: 3 });
    for (const name of ['a', 'b']) await world.addPod(name);
    const gateway = await world.gateway(['--key', 'app']);
    const podFrom = async (localAddress) => {
      const client = gateway.dial({ localAddress });
      return Object.assign(client, { name: await client.pod() });
    };
    const [first, second, third, over] = await times(4, (i) => podFrom(`127.0.1.${i + 1}`), 1);
    expect([second.name, third.name]).toEqual([first.name, first.name]);
    expect(over.name).not.toBe(first.name);
    for (const { socket } of [second, third]) socket.end();
    await world.has(2);
    expect((await podFrom('127.0.1.4')).name).toBe(over.name);

    await world.kubelet.delete(first.name, 600);
    await world.service.sees(first.name, 'terminating');
    expect((await podFrom('127.0.1.9')).name).toBe(over.name);
    expect((await podFrom('127.0.1.1')).name).toBe(first.name);
    first.socket.write('still here');
    await first.hears('still here');
  });

  test('the line is served in order, and who is refused by a pod keeps its place and its bytes', async () => {
    const world = await gatewayWorld({ maxLeasesPerPod: 1 });
    const gateway = await world.gateway(['--max-queue', '2', '--key-from', 'source']);
    const first = gateway.dial();
    first.socket.write('early');
    await world.has(0, 1);
    const second = gateway.dial();
    await world.has(0, 2);
    await gateway.dial().ended;
    await gateway.logs({ outcome: 'no-pod', key: '127.0.0.1', reason: expect.stringContaining('is full') });

    const lineOf = async () => (await world.service.api('GET /v1/pools/runners/leases')).body.waiting;
    const line = await lineOf();
    await world.addPod('deaf', null);
    await expect
      .poll(async () => (await world.service.api('GET /metrics')).body)
      .toMatch(/^podvigil_picks_total\{.*"picked".* ([2-9]|\d\d+)$/m);
    await expect.poll(lineOf).toEqual(line);
    await world.kubelet.delete('deaf');
    await expect.poll(lineOf).toEqual(line);
    await world.addPod('a');
    await first.hears('a\nearly');
    expect(second.text).toBe('');
    first.socket.end();
    await second.pod();
    await gateway.logs({ outcome: 'closed', passedOver: expect.stringMatching(/deaf .*ECONNREFUSED/) });
  });

  test('requests that want other pods do not fill the line of a gateway', async () => {
    const world = await gatewayWorld();
    const gateway = await world.gateway(['--max-queue', '1']);
    const elsewhere = { wait: '10ms', ticketTtl: '1m', selector: 'team=other' };
    await times(2, () => world.service.api('POST /v1/pools/runners/leases', elsewhere));
    const client = gateway.dial();
    await world.has(0, 3);
    await gateway.dial().ended;
    await world.addPod('a');
    expect(await Promise.race([client.pod(), client.ended])).toBe('a');
  });

  test('health checks, and a client that leaves while its lease is granted, leave nothing behind', async () => {
    const world = await gatewayWorld({ maxLeasesPerPod: 1 });
    const link = await serviceLink(world.service);
    const gateway = await world.gateway(['--max-connections', '20'], link.url);
    const check = () => once(gateway.dial().socket.end(), 'close').catch(() => {});
    await times(5, check);
    await world.has(0, 0);

    // This pod never closes its side.
    const pod = await world.addPod('a', createServer({ allowHalfOpen: true }));
    let answer: () => void;
    link.held = new Promise<void>((resolve) => {
      answer = resolve;
    });
    const client = gateway.dial();
    await world.has(1);
    client.socket.resetAndDestroy();
    await expect.poll(() => gateway.connections().length).toBe(6);
    answer();
    await world.has(0, 0);
    expect(pod.sockets.size).toBe(0);

    await check();
    await world.has(0, 0);
    const crowd = await times(21, () => gateway.dial());
    await Promise.any(crowd.map(({ ended }) => ended));
    await expect.poll(() => gateway.stderr).toContain('connections are being refused');
  });

  test('with the service away, open connections go on, new ones wait, and ended ones are released later', async () => {
    const world = await gatewayWorld();
    await world.addPod('a');
    const link = await serviceLink(world.service);
    const gateway = await world.gateway(['--max-queue', '1'], link.url);
    const [open, ending] = [gateway.dial(), gateway.dial()];
    await Promise.all([open.pod(), ending.pod()]);
    link.cut();
    ending.socket.end();
    await gateway.logs({ outcome: 'closed' });
    const late = gateway.dial();
    await once(late.socket, 'connect');
    await gateway.dial().ended;
    open.socket.write('still here');
    await open.hears('still here');

    link.isAway = false;
    await late.pod();
    await world.has(2);
    await world.kubelet.set('a', oomKilled());
    expect(await Promise.all([open.ended, late.ended])).toEqual(['ECONNRESET', 'ECONNRESET']);
  });

  test('after SIGTERM it accepts nobody, serves who is there or in line, and then exits', async () => {
    const world = await gatewayWorld({ maxLeasesPerPod: 1 });
    await world.addPod('a');
    const gateway = await world.gateway(['--status-port', '0']);
    const open = gateway.dial();
    await open.pod();
    const waiting = gateway.dial();
    await world.has(1, 1);
    gateway.kill('SIGTERM');
    const probe = await statusOf(gateway);
    await expect.poll(async () => (await probe('GET /readyz')).status).toBe(503);
    expect(await follow(connect(gateway.address)).ended).toBe('ECONNREFUSED');

    for (const client of [open, waiting]) {
      client.socket.end('last');
      await client.hears('lastbye');
    }
    expect((await gateway.done).code).toBe(0);
    const { body } = await world.service.api('GET /v1/pools/runners/leases');
    expect(body).toMatchObject({ leases: [], waiting: [] });
  });

  test('it refuses to start on an open network, with half a certificate, or for an unknown pool', async () => {
    const { service } = await gatewayWorld();
    for (const [flags, reason] of [
      ['--pool runners --host 0.0.0.0', '--trusted-network'],
      ['--pool runners --tls-cert none.crt', 'go together'],
      ['--pool other', 'The pools are: runners'],
    ])
      expect(await runCli(['gateway', '--url', service.url, ...flags.split(' ')])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(reason),
      });
  });
});
