import { expect, onTestFinished, test } from 'vitest';
import { open, requestJson } from '../../shared/adapters/kubernetes/http.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

withCluster('sockets', () => {
  test('with more watches open than calls have sockets, a list and a delete still get through', async () => {
    const { plane, kubelet } = await newWorld();
    const { resourceVersion } = (await kubelet.create('runner')).metadata;
    const { connect } = findCluster({ kubeconfig: plane.kubeconfig }, {});
    const { agents } = await connect();
    onTestFinished(() => agents.watches.destroy());
    const watches = await times(600, async (i) => {
      const path = `/api/v1/namespaces/tenant-${i}/pods`;
      const watch = await open(connect, {
        path,
        query: { watch: true, resourceVersion },
        timeoutMs: 600_000,
      });
      return watch.on('error', () => {}).resume();
    });

    expect((await requestJson(connect, { path: kubelet.pods })).items).toHaveLength(1);
    await requestJson(connect, {
      method: 'DELETE',
      path: `${kubelet.pods}/runner`,
      body: { gracePeriodSeconds: 0 },
    });
    expect(await kubelet.names()).toEqual([]);
    expect(watches.filter(({ closed }) => closed)).toEqual([]);
  });
});
