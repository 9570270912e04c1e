import { expect, test } from 'vitest';
import { status } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

withCluster('under the real controller manager', () => {
  test("a ReplicaSet's Failed pods are cleared while it keeps its replicas, and a fixed name can be used again", async () => {
    const { kubelet, plane, start } = await newWorld('embedded', { full: true });
    const { namespace } = kubelet;
    const labels = { app: 'runner', set: 'builders' };
    const template = {
      metadata: { labels },
      spec: { nodeName: kubelet.node, containers: [{ name: 'runner', image: 'runner:1' }] },
    };
    await plane.kube('POST', `/apis/apps/v1/namespaces/${namespace}/replicasets`, {
      metadata: { name: 'builders' },
      spec: { replicas: 3, selector: { matchLabels: labels }, template },
    });
    await expect.poll(kubelet.names).toHaveLength(3);
    const [first, second, survivor] = await kubelet.names();
    for (const name of [first, second])
      await kubelet.set(name, { ...status.failed({ code: 137 }), reason: 'Evicted' });
    await kubelet.create('tf-runner', status.failed());
    await expect.poll(kubelet.names).toHaveLength(6);
    await expect(kubelet.create('tf-runner')).rejects.toMatchObject({ status: 409 });

    const service = await start({ pool: { reap: { mode: 'on', failedAfter: 0 } } });
    await expect.poll(kubelet.names).toHaveLength(3);
    expect(await kubelet.names()).toContain(survivor);
    await service.sees(first, { state: 'gone', cause: { kind: 'evicted' }, owner: { kind: 'ReplicaSet' } });
    await kubelet.create('tf-runner', status.ready());
    await service.sees('tf-runner', 'ready');
  });
});
