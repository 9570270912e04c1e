import { once } from 'node:events';
import { connect } from 'node:http2';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { buildkitStandIn, buildxProject } from '../support/buildx.ts';
import { gatewayWorld } from '../support/gateway.ts';
import { tool } from '../support/tools.ts';
import { withCluster } from '../support/world.ts';

withCluster('the gateway, over time', () => {
  test('clients that are killed or stalled give back lease and place in two minutes, and the living lose no byte', async () => {
    const world = await gatewayWorld({ maxLeasesPerPod: 5 });
    const pod = await world.addPod('a', createServer({ allowHalfOpen: true }));
    const gateway = await world.gateway();
    const upload = async (megabytes, leases, waiting = 0) => {
      const { socket } = gateway.dial();
      socket.write(Buffer.alloc(megabytes << 20));
      await world.has(leases, waiting);
      return socket;
    };
    const onPod = async (...args) => (await Promise.all([upload(...args), once(pod, 'connection')])).flat();
    const [live, liveAtPod] = await onPod(32, 1);
    const [large, largeAtPod] = await onPod(100, 2);
    const [paused, pausedAtPod] = await onPod(0, 3);
    paused.removeAllListeners('data').pause();
    pausedAtPod.write(Buffer.alloc(32 << 20));
    const [early, late, queued] = [await upload(32, 4), await upload(200, 5), await upload(32, 5, 1)];
    await sleep(2000);
    for (const socket of [early, queued]) socket.destroy();
    await sleep(15_000);
    late.destroy();
    await sleep(102_000);
    const { body } = await world.service.api('GET /v1/pools/runners/leases');
    expect([body.leases.length, body.waiting.length]).toEqual([1, 0]);

    const lease = async () => (await world.service.api('POST /v1/pools/runners/leases', {})).body;
    const others = [await lease(), await lease(), await lease(), await lease()];
    const received = [liveAtPod, paused].map((socket) => buffer(socket));
    // It moves, finds its slot taken, and stands still again.
    largeAtPod.resume();
    await expect.poll(() => largeAtPod.bytesRead).toBeGreaterThan(0);
    await world.has(5, 2);
    await sleep(1000);
    const before = largeAtPod.bytesRead;
    large.write(Buffer.alloc(1 << 20));
    await sleep(1000);
    expect(largeAtPod.bytesRead).toBe(before);

    for (const { id } of others) await world.service.api(`DELETE /v1/leases/${id}`);
    await world.has(3);
    for (const socket of [live, large, pausedAtPod]) socket.end();
    await once(largeAtPod, 'end');
    const lengths = [largeAtPod.bytesRead, ...(await Promise.all(received)).map(({ length }) => length)];
    expect(lengths.map((length) => length / 2 ** 20)).toEqual([101, 32, 32]);
  }, 240_000);

  test('a call whose pod hangs up and lives on is told that no cause is known', async () => {
    const world = await gatewayWorld();
    await world.addPod(
      'a',
      createServer((socket) => socket.once('data', () => setTimeout(() => socket.end(), 500)).resume()),
    );
    const { address } = await world.gateway(['--grpc']);
    const session = connect(`http://${address.host}:${address.port}`).on('error', () => {});
    const [headers] = await once(session.request({ ':method': 'POST' }), 'response');
    expect(headers).toMatchObject({
      'grpc-status': '14',
      'grpc-message': expect.stringContaining('no cause'),
    });
    await once(session, 'close');
    await world.has(0);
  });

  test.skipIf(!tool('docker-buildx'))(
    'buildx stays in line beyond its own patience, and a mute client does not',
    async () => {
      const world = await gatewayWorld({ preset: 'buildx' });
      const { buildx, folder } = buildxProject();
      const gateway = await world.gateway(['--key-from', 'authority']);
      await world.addPod('a', buildkitStandIn());
      await buildx('create', '--name', 'patient', '--driver', 'remote', gateway.url);
      await world.kubelet.delete('a');
      await world.has(0, 0);

      const mute = gateway.dial();
      const build = buildx('build', '--builder', 'patient', folder);
      await world.has(0, 1);
      // Left alone, buildx drops a connection after 20 s and fails after 41 s.
      await sleep(45_000);
      await mute.ended;
      await gateway.logs({ outcome: 'bad-input', reason: 'no key: none came within 10 s' });
      await world.addPod('b', buildkitStandIn());
      expect((await build).stderr).toContain('the stand-in was reached');
      expect(gateway.connections().filter(({ outcome }) => outcome === 'left')).toEqual([]);
    },
  );
});
