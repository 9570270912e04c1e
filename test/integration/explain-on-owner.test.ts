import { expect, test } from 'vitest';
import { KubeError } from '../../shared/lib/errors.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { kubeconfigOf } from '../support/deploy.ts';
import { jobsIn } from '../support/jobs.ts';
import { ago, status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const OWNED = {
  metadata: { ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid: 'job-uid' }] },
};
const ON = { pool: { explainOnOwner: true, logTail: 0 } };
const settled = async ({ deps }, pods) => {
  const records = await deps.store.pods.getMany(pods.map(({ metadata }) => metadata.uid));
  return records.filter(({ ownerEvent }) => ownerEvent && !ownerEvent.dueAt).length === pods.length;
};
/** Counts the Events that are asked for, and lets `answer` stand in for the API server. */
function spy(answer = (send) => send()) {
  const calls = [];
  const wrapCluster = (cluster) => ({
    ...cluster,
    createEvent: async (...args) => answer(() => cluster.createEvent(...args), calls.push(args)),
  });
  return { calls, wrapCluster };
}

withCluster('explainOnOwner', () => {
  test('a failure leaves one Event where kubectl describe looks, though the answer was lost', async () => {
    const { plane, kubelet, clock, start } = await newWorld();
    const { namespace } = kubelet;
    const { calls, wrapCluster } = spy(async (send, number) => {
      await send();
      if (number === 1) throw new KubeError('the connection was reset');
    });
    const service = await start(ON, { wrapCluster });
    await kubelet.create('done', status.succeeded(), OWNED);
    await kubelet.create('scaled-down', status.ready(), OWNED);
    const pod = await kubelet.create('oom', status.failed({ code: 137, reason: 'OOMKilled' }), OWNED);
    const { summary, hint } = await service.sees('oom', 'failed');
    await clock.poll(() => settled(service, [pod]), SECOND).toBe(true);
    const asked = calls.length;
    for (const name of ['done', 'scaled-down', 'oom']) await kubelet.delete(name);
    await service.counts({ gone: 3 });
    await service.deps.queues.reap.flush();

    const about = `involvedObject.kind=Job,involvedObject.name=train,involvedObject.namespace=${namespace},involvedObject.uid=job-uid`;
    const { items } = await plane.kube(
      'GET',
      `/api/v1/namespaces/${namespace}/events?fieldSelector=${about}`,
    );
    expect(items).toMatchObject([
      {
        type: 'Warning',
        reason: 'PodFailed',
        source: { component: 'podvigil' },
        message: `Pod oom: ${summary} Hint: ${hint}`,
      },
    ]);
    expect(await kubelet.events()).toHaveLength(1);
    expect(calls).toHaveLength(asked);
  });

  test('a Job that cannot create its pod is told why, once that has lasted', async () => {
    const world = await newWorld();
    const { plane, kubelet, clock, start } = world;
    await start(ON);
    const { namespace, name, uid } = (await jobsIn(world).create('train')).metadata;
    const involvedObject = { apiVersion: 'batch/v1', kind: 'Job', namespace, name, uid };
    await plane.kube('POST', `/api/v1/namespaces/${namespace}/events`, {
      metadata: { name: 'refusal' },
      involvedObject,
      reason: 'FailedCreate',
      message: 'Error creating: pods "train-x" is forbidden: violates PodSecurity "restricted:latest"',
      lastTimestamp: ago(),
    });
    const ours = async () => (await kubelet.events()).filter(({ source }) => source.component === 'podvigil');
    await clock
      .poll(ours, 5 * SECOND)
      .toMatchObject([
        { involvedObject, reason: 'PodNotCreated', message: expect.stringContaining('PodSecurity') },
      ]);
  });

  test('an owner that loses many pods gets 20 Events', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start(ON);
    const pods = await times(23, (i) =>
      kubelet.create(`runner-${i}`, status.waiting('InvalidImageName'), OWNED),
    );
    await expect.poll(() => settled(service, pods)).toBe(true);
    expect((await kubelet.events()).map(({ reason }) => reason)).toEqual(Array(20).fill('PodStuck'));
  });

  test('a missing right is warned of once, and not tried again', async () => {
    const { plane, kubelet, start } = await newWorld();
    const { namespace } = kubelet;
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
    const metadata = { name: 'reader' };
    await plane.kube('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata });
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch'] }];
    await plane.kube('POST', `${rbac}/roles`, { metadata, rules });
    await plane.kube('POST', `${rbac}/rolebindings`, {
      metadata,
      roleRef: { kind: 'Role', ...metadata },
      subjects: [{ kind: 'ServiceAccount', namespace, ...metadata }],
    });
    const kubeconfig = await kubeconfigOf(plane, namespace, 'reader');
    const service = await start(ON, { kubeconfig });
    const pods = await times(3, (i) => kubelet.create(`runner-${i}`, status.failed(), OWNED));
    await expect.poll(() => settled(service, pods)).toBe(true);
    expect(service.lines.filter((line) => line.includes('explainOnOwner'))).toHaveLength(1);
  });

  test('an Event that keeps failing holds up no reap, and is given up on', async () => {
    const { kubelet, clock, start } = await newWorld();
    const { wrapCluster } = spy(() => Promise.reject(new KubeError('unavailable', 503)));
    const service = await start(
      { pool: { ...ON.pool, reap: { mode: 'on', failedAfter: 0 } } },
      { wrapCluster },
    );
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'builders', uid: 'uid' }];
    const pod = await kubelet.create('runner', status.failed(), { metadata: { ownerReferences } });
    await expect.poll(kubelet.names).toEqual([]);
    expect(await settled(service, [pod])).toBe(false);
    await clock.poll(() => settled(service, [pod]), MINUTE).toBe(true);
  });
});
