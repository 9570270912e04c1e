import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHART, helm, pools, render } from '../e2e/chart/helm.ts';
import { checkPipeline } from '../e2e/chart/pipeline.ts';
import { hasCluster, installCrd } from '../support/control-plane.ts';
import { tool } from '../support/tools.ts';
import { newWorld } from '../support/world.ts';

describe.skipIf(!tool('helm') || !hasCluster)('the chart on a real API server', () => {
  test('Prometheus is given the token of the operator only on request', async () => {
    const { plane, kubelet } = await newWorld();
    const { namespace } = kubelet;
    await installCrd(plane, 'monitoring.coreos.com', 'ServiceMonitor');
    const secrets = `/api/v1/namespaces/${namespace}/secrets`;
    await plane.kube('POST', secrets, { metadata: { name: 'podvigil' } });
    const add = (key) => plane.kube('PATCH', `${secrets}/podvigil`, { stringData: { [key]: 'x' } });
    const endpoint = async (more = '') => {
      const values = `{ config: { auth: { kubernetes: {} } }, serviceMonitor: { enabled: true, ${more} } }`;
      const { objects } = await render(values, {}, [
        '-n',
        namespace,
        '--dry-run=server',
        '--kubeconfig',
        plane.kubeconfig,
      ]);
      return objects.find(({ kind }) => kind === 'ServiceMonitor').spec.endpoints[0];
    };
    await expect(endpoint()).rejects.toThrow('serviceMonitor.tokenFile');
    expect(await endpoint('tokenFile: /token')).toMatchObject({ bearerTokenFile: '/token' });
    await add('PODVIGIL_TOKEN');
    await expect(endpoint()).rejects.toThrow('PODVIGIL_CLIENT_TOKEN');
    expect((await endpoint('tokenKey: PODVIGIL_TOKEN')).authorization.credentials.key).toBe('PODVIGIL_TOKEN');
    await add('PODVIGIL_CLIENT_TOKEN');
    expect((await endpoint()).authorization).toEqual({
      credentials: { name: 'podvigil', key: 'PODVIGIL_CLIENT_TOKEN' },
    });
  });

  test('an upgrade adds the budget, and a second release cannot add another', async () => {
    const { plane, kubelet } = await newWorld();
    const { namespace } = kubelet;
    const release = (args, values) =>
      helm([...args, CHART, '-n', namespace, '--kubeconfig', plane.kubeconfig], values);
    const holding = pools(`name: a, namespace: ${namespace}, holdDrains: 1h`);
    await release(['install', 'first'], '');
    const { stdout } = await release(
      ['upgrade', 'first'],
      `${holding}    - { name: b, namespace: "*", holdDrains: 1h }`,
    );
    expect(stdout).toContain('kubectl -n NAMESPACE create poddisruptionbudget podvigil-busy');
    await expect(release(['install', 'second'], holding)).rejects.toMatchObject({
      stderr: expect.stringContaining('podvigil-busy'),
    });
    const { items } = await plane.kube('GET', `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`);
    expect(items).toHaveLength(1);
  });

  test("on aws, the pipeline works with the ServiceAccount's token and no more", () =>
    checkPipeline('aws', 'deployments', 2));

  test('a pod stays in its Service while the API server is away', async () => {
    const { plane, api, passes, container } = await checkPipeline('embedded', 'statefulsets', 1);

    process.kill(Number(readFileSync(join(plane.folder, 'kube-apiserver.pid'), 'utf8')), 'SIGKILL');
    onTestFinished(() => plane.restartApiServer());

    await expect.poll(() => passes(container.startupProbe)).toBe(false);
    expect([await passes(container.readinessProbe), await passes(container.livenessProbe)]).toEqual([
      true,
      true,
    ]);
    expect((await api('GET /v1/pools/runners/select')).body).toMatchObject({ confirmed: false });
  });
});
