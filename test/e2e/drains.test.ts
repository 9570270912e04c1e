import { once } from 'node:events';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startCli, temporaryFolder } from '../support/cli.ts';
import { execute, temporaryFile } from '../support/deploy.ts';
import { status } from '../support/kubelet.ts';
import { ROOT, tool } from '../support/tools.ts';
import { newWorld, withCluster } from '../support/world.ts';

const POOL = join(ROOT, 'examples/buildkit-pool');
const variables = { PODVIGIL_TOKEN: 'operator-token', PODVIGIL_CLIENT_TOKEN: 'client-token' };
const asClient = { authorization: 'Bearer client-token' };

/** Runs the hook with nothing but busybox on its PATH. */
function startHook({ metadata }, env) {
  const PATH = temporaryFolder();
  for (const applet of ['sh', 'wget', 'sleep', 'cat', 'date', 'timeout'])
    symlinkSync(tool('busybox'), join(PATH, applet));
  return startCli([join(POOL, 'wait-until-idle.sh')], {
    command: [join(PATH, 'sh')],
    env: { PATH, POD_NAMESPACE: metadata.namespace, POD_NAME: metadata.name, POD_UID: metadata.uid, ...env },
  });
}

/** Stands for the Service: one address, which hangs up while nothing is behind it. */
async function startService(behind = undefined) {
  const front = { url: '', behind, forwarded: 0, refused: 0 };
  const server = createServer((client) => {
    if (!front.behind) {
      front.refused++;
      return client.resetAndDestroy();
    }
    front.forwarded++;
    const upstream = connect(Number(new URL(front.behind.url).port), '127.0.0.1');
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => client.destroy()).pipe(client);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(front, { url: `http://127.0.0.1:${server.address().port}` });
}

withCluster('the examples for drains', () => {
  describe.skipIf(!tool('busybox'))('the preStop hook', () => {
    test("it waits for the pod's last lease, through a restart of podvigil and a token that runs out", async () => {
      const { kubelet, clock, start } = await newWorld();
      // This label is in every answer, and must not be taken for the outcome.
      const pod = await kubelet.create('busy', status.ready(), { metadata: { labels: { outcome: 'met' } } });
      const front = await startService(await start({}, { variables }));
      const lease = async () =>
        (await front.behind.api('POST /v1/pools/runners/leases', { ttl: '1h', wait: '20s' }, asClient)).body;
      const release = ({ id }) => front.behind.api(`DELETE /v1/leases/${id}`, undefined, asClient);
      const [first, last] = [await lease(), await lease()];
      await kubelet.delete('busy', 3600);
      const tokenFile = temporaryFile('token', 'client-token\n');
      const hook = startHook(pod, {
        PODVIGIL_URL: `${front.url}/`,
        PODVIGIL_TOKEN_FILE: tokenFile,
      });
      /** Lets any request under way time out. Only a hook that goes on waiting makes another. */
      const asksAgain = async () => {
        const before = front.forwarded;
        await clock.poll(() => front.forwarded).toBeGreaterThan(before);
      };

      await asksAgain();
      await release(first);
      const stopping = front.behind.stop();
      front.behind = undefined;
      await stopping;
      await expect.poll(() => front.refused).toBeGreaterThan(0);
      front.behind = await start({}, { variables });
      await asksAgain();
      await asksAgain();

      writeFileSync(tokenFile, 'expired');
      await asksAgain();
      await asksAgain();
      writeFileSync(tokenFile, 'client-token');

      await release(last);
      expect(await hook.done).toMatchObject({ code: 0, stdout: '', stderr: '' });
    });

    test('it lets an unknown pod go, and gives up on a wrong token or an absent podvigil', async () => {
      const { kubelet, start } = await newWorld();
      const [service, away] = await Promise.all([start({}, { variables }), startService()]);
      const pod = { metadata: { namespace: kubelet.namespace, name: 'unknown', uid: crypto.randomUUID() } };
      const outcomes = await Promise.all(
        [
          { PODVIGIL_URL: service.url, PODVIGIL_TOKEN: 'client-token' },
          { PODVIGIL_URL: service.url, PODVIGIL_TOKEN: 'wrong-token' },
          { PODVIGIL_URL: away.url, PODVIGIL_TOKEN: 'client-token', GIVE_UP_AFTER: '2' },
        ].map((env) => startHook(pod, env).done),
      );
      expect(outcomes).toMatchObject([
        { code: 0, stderr: '' },
        { code: 1, stderr: expect.stringMatching(/refused the request.* 401 /) },
        { code: 1, stderr: expect.stringContaining('podvigil stayed away') },
      ]);
      expect(away.refused).toBeGreaterThan(1);
      for (const { stderr } of outcomes) expect(stderr).not.toContain('-token');
    });
  });

  test.skipIf(!tool('kubectl'))("the pool and its ScaledObject apply, under KEDA's own schema", async () => {
    const { plane, kubelet, start } = await newWorld();
    const cache = temporaryFolder();
    const kubectl = (...args) =>
      execute(tool('kubectl'), ['--kubeconfig', plane.kubeconfig, '--cache-dir', cache, ...args]);
    const [keda, definitions] = [join(ROOT, 'examples/keda.yaml'), join(ROOT, 'test/fixtures/keda')];
    await plane.kube('POST', '/api/v1/namespaces', { metadata: { name: 'ci' } }).catch((error) => {
      if (error.status !== 409) throw error;
    });
    await kubectl('apply', '-f', definitions);
    await kubectl('wait', '--for=condition=Established', '-f', definitions);
    await kubectl('apply', '--validate=strict', '--dry-run=server', '-f', keda);
    const applied = await kubectl('apply', '--validate=strict', '--dry-run=server', '-k', POOL, '-o', 'json');

    // The schema leaves names and a trigger's metadata unchecked.
    const [authentication, { spec }] = loadAll(readFileSync(keda, 'utf8'));
    const deployment = JSON.parse(applied.stdout).items.find(({ kind }) => kind === 'Deployment');
    expect(spec.advanced.horizontalPodAutoscalerConfig.behavior.scaleUp.tolerance).toBe(0);
    expect(spec.scaleTargetRef.name).toBe(deployment.metadata.name);
    expect(deployment.spec.template.spec.volumes.at(-1).secret.secretName).toBe(
      authentication.spec.secretTargetRef[0].name,
    );
    const { url, valueLocation } = spec.triggers[0].metadata;
    const { api } = await start({ pools: { builders: { namespace: kubelet.namespace } } }, { variables });
    const demand = async () =>
      (await api(`GET ${new URL(url).pathname}`, undefined, asClient)).body[valueLocation];
    expect(await demand()).toBe(0);
    const waiting = api('POST /v1/pools/builders/leases', { wait: '25s' }, asClient);
    await expect.poll(demand).toBe(1);
    await kubelet.create('first', status.ready());
    expect((await waiting).status).toBe(201);
  });
});
