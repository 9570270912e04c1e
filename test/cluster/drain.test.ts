import { expect, onTestFinished, test } from 'vitest';
import { builders } from './builders.ts';
import { CHART, IMAGE, sandbox } from './sandbox.ts';

// A cordon is felt outside the namespace, so it has to be allowed.
test.runIf(process.env.PODVIGIL_MAY_CORDON === 'true')('kubectl drain waits for running work', async () => {
  const cluster = sandbox();
  const { namespace, kubectl } = cluster;
  const { pool, gateway, deploy, connect } = builders(cluster);
  onTestFinished(cluster.close);
  await cluster.open();
  await Promise.all([
    cluster.install(CHART, IMAGE, { config: { pools: [pool] }, gateways: [gateway] }),
    deploy(),
  ]);
  const client = await connect('during-drain');
  const builder = await client.builder();
  await kubectl(`label pod ${builder} drained-by=${namespace}`);
  const node = (await cluster.get(`pod ${builder}`)).spec.nodeName;
  onTestFinished(() => kubectl(`uncordon ${node}`));
  const drain = (timeout) =>
    cluster.tryKubectl(`drain ${node} --pod-selector drained-by=${namespace} --timeout ${timeout}`);

  expect(await drain('8s')).toMatchObject({ code: 1, stderr: expect.stringContaining('disruption budget') });

  await client.finishOn(builder);
  expect(await drain('3m')).toMatchObject({ code: 0 });
  expect(await cluster.get(`pod ${builder}`)).toBeNull();
});
