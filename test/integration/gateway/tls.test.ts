import { connect, createServer } from 'node:tls';
import { expect, test } from 'vitest';
import { makeCertificates } from '../../support/certificates.ts';
import { follow, gatewayWorld } from '../../support/gateway.ts';
import { status } from '../../support/kubelet.ts';
import { withCluster } from '../../support/world.ts';

/** Admits only known clients, and answers their end with what it saw. */
const tlsPod = (name, { pem }) =>
  createServer({ ...pem, requestCert: true, allowHalfOpen: true, ALPNProtocols: ['h2'] }, (socket) => {
    const seen = [name, socket.getPeerCertificate().subject.CN, socket.servername, socket.alpnProtocol];
    socket.on('error', () => {}).on('end', () => socket.end(` ${seen.join(' ')}`));
    socket.pipe(socket, { end: false });
  });

async function ask(gateway, options) {
  const peer = follow(
    connect({ ...gateway.address, allowHalfOpen: true, ALPNProtocols: ['h2'], ...options }),
  );
  peer.socket.end('hello');
  await peer.ended;
  return peer.text;
}

withCluster('the gateway and TLS', () => {
  test('passed through, a server name keeps to one pod, and garbage is closed without a lease', async () => {
    const { client, pod } = makeCertificates();
    const world = await gatewayWorld();
    for (const name of ['a', 'b', 'c']) await world.addPod(name, tlsPod(name, pod));
    const gateway = await world.gateway(['--key-from', 'sni']);
    const garbage = gateway.dial();
    garbage.socket.write('GET / HTTP/1.1\r\n\r\n');
    const endless = gateway.dial();
    const record = Buffer.concat([Buffer.from([22, 3, 1, 0x40, 0, 1]), Buffer.alloc(0x3fff, 0xff)]);
    endless.socket.write(Buffer.concat(Array(5).fill(record)));
    await Promise.all([garbage.ended, endless.ended]);
    await gateway.logs({ outcome: 'bad-input', reason: 'no key: it is not TLS' });
    await gateway.logs({ outcome: 'bad-input', reason: expect.stringContaining('64 KB') });

    for (const servername of ['one.builders.test', 'two.builders.test']) {
      const { body } = await world.service.api(`GET /v1/pools/runners/select?key=${servername}`);
      expect(await ask(gateway, { ...client.pem, servername })).toBe(
        `hello ${body.pod.name} client ${servername} h2`,
      );
    }
    await world.has(0);
  });

  test('terminated, it admits only known clients, and speaks TLS to a pod that it trusts, whose death is a reset', async () => {
    const { gateway: own, client, pod, stranger } = makeCertificates();
    const world = await gatewayWorld();
    await world.addPod('impostor', tlsPod('impostor', stranger));
    const { cert, key, ca } = own.files;
    const gateway = await world.gateway([
      ...['--key-from', 'sni', '--tls-cert', cert, '--tls-key', key, '--client-ca', ca],
      ...['--pod-cert', cert, '--pod-key', key, '--pod-ca', ca],
    ]);
    const trusting = { ca: client.pem.ca, servername: 'one.builders.test' };
    for (const unknown of [{}, stranger.pem])
      expect(await ask(gateway, { ...unknown, ...trusting })).toBe('');
    await expect.poll(() => gateway.connections()).toMatchObject(Array(2).fill({ outcome: 'bad-input' }));

    const answer = ask(gateway, { ...client.pem, ...trusting });
    await world.has(0, 1);
    await world.addPod('a', tlsPod('a', pod));
    expect(await answer).toBe('hello a gateway one.builders.test h2');
    await gateway.logs({ key: 'one.builders.test', passedOver: expect.stringContaining('impostor') });
    await world.has(0);

    const cutOff = follow(connect({ ...gateway.address, ...client.pem, ...trusting }));
    cutOff.socket.write('half an answer');
    await cutOff.hears('half an answer');
    await world.kubelet.set('a', status.failed());
    expect(await cutOff.ended).toBe('ECONNRESET');
  });
});
