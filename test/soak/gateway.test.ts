import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { buildkitStandIn, buildxProject } from '../support/buildx.ts';
import { gatewayWorld } from '../support/gateway.ts';
import { tool } from '../support/tools.ts';
import { withCluster } from '../support/world.ts';

withCluster('the gateway, over time', () => {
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
