import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { test } from 'vitest';
import { PREFACE } from '../../../gateway/http2-frames.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { follow, gatewayWorld } from '../../support/gateway.ts';
import { withCluster } from '../../support/world.ts';

/** More than the buffers on the way hold, so the gateway stops reading. */
const UPLOAD = Buffer.alloc(32 << 20);

/** A slow machine only makes this return sooner. */
async function sendUntilHeldBack(socket) {
  for (let at = 0, isTaken = true; isTaken && at < UPLOAD.length; at += 1 << 20)
    isTaken = await new Promise((resolve) => {
      socket.write(UPLOAD.subarray(at, at + (1 << 20)), () => resolve(true));
      setTimeout(resolve, 200, false);
    });
}

withCluster('the gateway and clients that die', () => {
  test.for(['TCP', 'TLS', 'gRPC'])(
    'over %s, the dead lose their leases and places, and the living keep them',
    async (mode) => {
      const world = await gatewayWorld({ maxLeasesPerPod: 4 });
      const pod = await world.addPod('a', createServer({ allowHalfOpen: true }));
      const own = mode === 'TLS' ? makeCertificates().gateway : undefined;
      const gateway = await world.gateway(
        own ? ['--tls-cert', own.files.cert, '--tls-key', own.files.key] : mode === 'gRPC' ? ['--grpc'] : [],
      );
      const dial = async () => {
        const tcp = connect({ ...gateway.address, allowHalfOpen: true });
        await once(tcp, 'connect');
        const client = follow(own ? connectTls({ socket: tcp, ca: own.pem.ca, host: '127.0.0.1' }) : tcp);
        await new Promise((resolve) => client.socket.write(PREFACE, resolve));
        return Object.assign(client, { die: () => tcp.resetAndDestroy() });
      };
      const onPod = async () => {
        const [client, [atPod]] = await Promise.all([dial(), once(pod, 'connection')]);
        return Object.assign(client, { atPod });
      };
      const [waits, waited, uploads, uploaded] = [await onPod(), await onPod(), await onPod(), await onPod()];
      const [queues, queued] = [await dial(), await dial()];
      for (const { socket, atPod } of [waits, waited]) {
        socket.end();
        await once(atPod.resume(), 'end');
      }
      await Promise.all([uploads, uploaded, queues, queued].map(({ socket }) => sendUntilHeldBack(socket)));
      await world.has(4, 2);

      queued.die();
      await world.has(4, 1);
      // The host of a client that was killed sends this reset a minute later, in answer to a keep-alive.
      waited.die();
      uploaded.die();
      await world.has(3, 0);

      waits.atPod.end('the answer');
      await waits.hears('the answer');
      uploads.atPod.write('still there');
      await uploads.hears('still there');
    },
  );
});
