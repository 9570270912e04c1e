import { expect, test } from 'vitest';
import { createKubelet, status, times } from '../support/kubelet.ts';
import { holdableWatches, newWorld, withCluster } from '../support/world.ts';

const SELECT = 'GET /v1/pools/runners/select';
const picks = async (service, count, query = '') =>
  new Set(await times(count, async () => (await service.api(`${SELECT}${query}`)).body.pod?.name, 4));

withCluster('picking', () => {
  test('a pod deleted with a long grace period is never picked, even with the watcher held back', async () => {
    const { kubelet, start } = await newWorld();
    const watches = holdableWatches();
    await times(3, (i) => kubelet.create(`builder-${i}`, status.ready()));
    const service = await start({}, watches);
    await service.counts({ ready: 3 });
    expect(await picks(service, 60)).toEqual(new Set(['builder-0', 'builder-1', 'builder-2']));

    watches.hold();
    await kubelet.delete('builder-1', 900);
    expect((await kubelet.get('builder-1')).status.phase).toBe('Running');
    expect(await picks(service, 60)).toEqual(new Set(['builder-0', 'builder-2']));
    // The live read that contradicted the table has corrected it.
    await service.sees('builder-1', { state: 'terminating', cause: { kind: 'deleted' } });

    await kubelet.delete('builder-2');
    await kubelet.create('builder-2');
    expect(await picks(service, 30)).toEqual(new Set(['builder-0']));
  });

  test('nothing but a ready pod on a live node is picked, and a refusal says why', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start();
    expect((await service.api(SELECT)).body).toMatchObject({
      status: 503,
      code: 'no-pod-available',
      detail: expect.stringContaining('no pods'),
    });

    const [down, deleted, doomed] = await times(3, () => kubelet.addNode());
    await kubelet.create('starting', status.waiting());
    await kubelet.create('unready', status.unready());
    await kubelet.create('failed', status.failed());
    await kubelet.create('disrupted', status.disrupted(status.ready(), 'PreemptionByScheduler'));
    await kubelet.create('on-down', status.ready(), { node: down });
    await kubelet.create('on-deleted', status.ready(), { node: deleted });
    await kubelet.create('on-doomed', status.ready(), { node: doomed });
    await kubelet.setNodeReady(down, 'Unknown');
    await kubelet.deleteNode(deleted);
    await kubelet.patchNode(doomed, {
      spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] },
    });
    const counts = { starting: 1, unready: 2, failed: 1, terminating: 1, lost: 1, ready: 1 };
    await service.counts(counts);
    await service.sees('on-doomed', { selectable: false });

    const refusal = await service.api(SELECT);
    expect(refusal.body).toMatchObject({ status: 503, code: 'no-pod-available', counts });
    expect(refusal.body.detail).toMatch(
      /1 failed, 1 lost, 1 terminating, 2 unready, 1 starting, 1 on a node that is about to be removed/,
    );
    expect(refusal.headers.get('retry-after')).toBe('1');
    expect(refusal.headers.get('content-type')).toBe('application/problem+json');

    const waiting = service.api(`${SELECT}?wait=25s`);
    await kubelet.set('starting', status.ready());
    expect((await waiting).body).toMatchObject({ pod: { name: 'starting' }, confirmed: true });
  });

  test("sticky keys reach every pod, and only a lost pod's keys move", async () => {
    const { kubelet, start } = await newWorld();
    await times(10, (i) => kubelet.create(`builder-${i}`, status.ready()));
    const service = await start();
    await service.counts({ ready: 10 });
    const assign = () =>
      times(200, async (i) => (await service.api(`${SELECT}?key=project-${i}&confirm=false`)).body.pod.name);

    const before = await assign();
    expect(new Set(before).size).toBe(10);

    await kubelet.delete('builder-3');
    await service.sees('builder-3', 'gone');
    const after = await assign();
    expect(after).not.toContain('builder-3');
    expect(after.filter((_, i) => before[i] !== 'builder-3')).toEqual(
      before.filter((name) => name !== 'builder-3'),
    );
  });

  test('a pod at risk is picked only when no other can be', async () => {
    const { kubelet, start } = await newWorld();
    const cordoned = await kubelet.addNode();
    await kubelet.patchNode(cordoned, { spec: { unschedulable: true } });
    await kubelet.create('risky', status.ready(), { node: cordoned });
    await kubelet.create('safe', status.ready());
    const service = await start();
    await service.counts({ ready: 2 });

    expect(await picks(service, 20)).toEqual(new Set(['safe']));
    expect((await service.api(`${SELECT}?exclude=safe`)).body.pod).toMatchObject({
      name: 'risky',
      risk: { reason: 'Cordoned' },
    });
  });

  test('a pool spans namespaces; a request narrows it and a listing pages through it', async () => {
    const { kubelet, plane, start } = await newWorld();
    const [second, outside] = await times(2, () => createKubelet(plane.kube));
    // The control plane also holds the runners of every earlier test.
    const own = (arch = 'x86') => ({ metadata: { labels: { test: kubelet.namespace, arch } } });
    await times(5, (i) => kubelet.create(`a-${i}`, status.ready(), own(i === 2 ? 'arm' : 'x86')));
    await second.create('b-0', status.ready(), own());
    await outside.create('c-0', status.ready(), own());
    await kubelet.create('other-app', status.ready(), { metadata: { labels: { app: 'web' } } });
    const service = await start({ pool: { namespace: [kubelet.namespace, second.namespace] } });
    await service.counts({ ready: 6 });

    expect(await picks(service, 5, `?namespace=${second.namespace}`)).toEqual(new Set(['b-0']));
    expect(await picks(service, 5, '?selector=arch%20in%20(arm)')).toEqual(new Set(['a-2']));
    const first = (await service.api('GET /v1/pools/runners/pods?limit=4')).body;
    const rest = (await service.api(`GET /v1/pools/runners/pods?limit=4&cursor=${first.cursor}`)).body;
    expect([...first.pods, ...rest.pods].map(({ name }) => name).sort()).toEqual([
      'a-0',
      'a-1',
      'a-2',
      'a-3',
      'a-4',
      'b-0',
    ]);
    expect(rest.cursor).toBeNull();
    await service.stop();

    const everywhere = await start({ pool: { namespace: '*', selector: `test=${kubelet.namespace}` } });
    await expect
      .poll(() => picks(everywhere, 1, `?namespace=${outside.namespace}`))
      .toEqual(new Set(['c-0']));
    await everywhere.stop();

    // A namespace that the config no longer names takes its pods out of the pool.
    await (await start()).counts({ ready: 5 });
  });
});
