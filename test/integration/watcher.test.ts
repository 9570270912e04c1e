import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SINGLETON_ID } from '../../shared/store/keys.ts';
import {
  compactAway,
  refuse,
  startKubeProxy,
  TOO_OLD,
  writeKubeconfig,
} from '../support/faults/kube-proxy.ts';
import { readiness, spyOnObservations, statesOf } from '../support/faults/spy.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const podLists = (proxy) => proxy.calls.filter(({ list, resource }) => list && resource === 'pods');
const podWatches = (proxy) => proxy.calls.filter(({ watch, resource }) => watch && resource === 'pods');
const checkpointOf = async ({ deps }) => (await deps.store.watcher.get(SINGLETON_ID)).checkpoint;

// Listing and watching are the same on both backends, and the fault run repeats them on the other.
withCluster('the watcher', () => {
  async function behindProxy() {
    const world = await newWorld();
    return { ...world, proxy: await startKubeProxy(world) };
  }

  test('reads a list to its last page, and starts over when a continue token has expired', async () => {
    const { kubelet, proxy, start } = await behindProxy();
    await times(7, (i) => kubelet.create(`pod-${i}`, status.ready()));
    const first = await start();
    await first.counts({ ready: 7 });
    await first.stop();
    await kubelet.delete('pod-0');

    const expired = proxy.on(
      ({ resource, query }) => resource === 'pods' && query.has('continue'),
      (response) => refuse(response, 410, 'The provided continue parameter is too old'),
      1,
    );
    proxy.on(
      ({ list }) => list,
      (_, { query }) => query.set('limit', '2') ?? 'pass',
    );
    // Other rules for the pool call for a new list.
    const service = await start({ pool: { startTimeout: '1h' } }, proxy.via());

    await service.sees('pod-0', 'gone');
    await service.counts({ ready: 6 });
    expect(expired.calls).toHaveLength(1);
    expect(podLists(proxy).map(({ query }) => query.has('continue'))).toEqual([
      false,
      true,
      false,
      true,
      true,
    ]);
    expect(statesOf(await service.pod('pod-6'))).toEqual(['ready']);
  });

  test('follows bookmarks, so a quiet namespace keeps a fresh place without a list', async () => {
    const { kubelet, proxy, start } = await behindProxy();
    await kubelet.create('quiet', status.ready());
    const service = await start({}, proxy.via(3));
    const elsewhere = await kubelet.patchNode(kubelet.node, { metadata: { labels: { moved: 'on' } } });
    const moved = Number(elsewhere.metadata.resourceVersion);

    await expect
      .poll(() => Number(podWatches(proxy).at(-1).query.get('resourceVersion')))
      .toBeGreaterThanOrEqual(moved);
    await service.stop();
    expect(podWatches(proxy).some(({ text }) => text.includes('"BOOKMARK"'))).toBe(true);
    await start({}, proxy.via());
    expect(Number(podWatches(proxy).at(-1).query.get('resourceVersion'))).toBeGreaterThanOrEqual(moved);
    expect(podLists(proxy)).toHaveLength(1);
  });

  test.each(Object.keys(TOO_OLD))('after a 410 as %s, lists again and sends what differs', async (form) => {
    const world = await behindProxy();
    const { kubelet, proxy, start } = world;
    const spy = spyOnObservations();
    for (const name of ['same', 'fails', 'vanishes', 'replaced']) await kubelet.create(name, status.ready());
    const service = await start({ pool: { logTail: 0 } }, { ...proxy.via(), ...spy });
    const old = await service.sees('replaced', 'ready');
    spy.takePods();

    const tooOld = await compactAway(proxy, world, form, async () => {
      await kubelet.set('fails', status.failed());
      await kubelet.delete('vanishes');
      await kubelet.delete('replaced');
      await kubelet.create('replaced');
    });

    await service.sees('fails', 'failed');
    await service.sees('vanishes', 'gone');
    await service.counts({ ready: 1, starting: 1, failed: 1 });
    expect((await service.pod('replaced', `?uid=${old.uid}`)).state).toBe('gone');
    expect(tooOld.calls).toHaveLength(1);
    expect(spy.takePods()).toEqual(['fails', 'replaced', 'vanishes']);
  });

  test('waits as long as a 429 asks, and then resumes', async () => {
    const { kubelet, proxy, start } = await behindProxy();
    const service = await start({}, proxy.via());
    const busy = proxy.on(
      ({ resource }) => resource === 'pods',
      (response) => refuse(response, 429, 'Too many requests', { 'retry-after': '2' }),
      1,
    );
    proxy.cut();
    await kubelet.create('late', status.ready());

    await service.counts({ ready: 1 });
    const [refused] = busy.calls;
    const next = proxy.calls.find(({ resource, at }) => resource === 'pods' && at > refused.at);
    // A slow machine only makes this longer.
    expect(next.at - refused.at).toBeGreaterThan(1500);
    expect(podLists(proxy)).toHaveLength(1);
  });

  test('gives up a stalled watch and misses nothing', async () => {
    const { kubelet, proxy, start } = await behindProxy();
    const service = await start({}, proxy.via(2));
    await expect.poll(() => proxy.stall(({ resource }) => resource === 'pods')).toHaveLength(1);
    await kubelet.create('brief', status.ready());
    await kubelet.delete('brief');
    await kubelet.create('stays', status.ready());

    await service.counts({ ready: 1 });
    expect(statesOf(await service.sees('brief', 'gone'))).toContain('ready');
    expect(podLists(proxy)).toHaveLength(1);
  });

  test('reads its token file again as soon as the token is refused', async () => {
    const { kubelet, proxy, start } = await behindProxy();
    const service = await start({}, proxy.via());
    await kubelet.create('builder', status.ready());
    await service.counts({ ready: 1 });

    proxy.rotateToken();
    expect((await service.api('GET /v1/pools/runners/select')).body).toMatchObject({ confirmed: true });
    proxy.rotateToken();
    proxy.cut();
    await kubelet.create('later', status.ready());
    await service.counts({ ready: 2 });
    expect(proxy.calls.filter((call) => call.status === 401).length).toBeGreaterThanOrEqual(2);
  });

  test('catches up after the API server restarts', async () => {
    const { kubelet, plane, start } = await newWorld();
    const spy = spyOnObservations();
    await times(2, (i) => kubelet.create(`pod-${i}`, status.ready()));
    const service = await start({}, spy);
    spy.takePods();

    await plane.restartApiServer();
    await kubelet.delete('pod-0');
    await service.counts({ ready: 1 });
    await expect.poll(() => readiness(service)).toBe(200);
    expect(spy.takePods()).toEqual(['pod-0']);
    expect((await checkpointOf(service)).epoch).toBe(0);
  });

  test.each([
    ['while its versions are behind', 150, 0],
    ['when its versions have passed the checkpoint again', 0, 30],
  ])('follows a restored etcd, %s', async (_, writesBefore, writesAfter) => {
    const { kubelet, plane, start } = await newWorld();
    const write = (i) => kubelet.patchNode(kubelet.node, { metadata: { annotations: { n: `${i}` } } });
    const settings = { pool: { logTail: 0 } };
    for (const name of ['failed-since', 'deleted-since']) await kubelet.create(name, status.ready());
    await plane.snapshot();
    await times(writesBefore, write, 1);
    const before = await start(settings);
    await kubelet.set('failed-since', status.failed());
    await kubelet.delete('deleted-since');
    await kubelet.create('created-since', status.ready());
    await before.sees('deleted-since', 'gone');
    await before.counts({ ready: 1, failed: 1 });

    const missesIt = writesAfter > 0;
    if (missesIt) await before.stop();
    await plane.restore();
    if (missesIt) {
      await times(writesAfter, write, 1);
      // The server then no longer holds the changes since the checkpoint, as after a compaction.
      await plane.restartApiServer();
    }
    const service = missesIt ? await start(settings) : before;

    await service.sees('failed-since', { state: 'ready', cause: null });
    await service.sees('deleted-since', 'ready');
    await service.sees('created-since', 'gone');
    expect((await checkpointOf(service)).epoch).toBe(1);
    await kubelet.set('failed-since', status.unready());
    await service.sees('failed-since', 'unready');
  });

  test('with no right to nodes or Events, warns once for each and works from pods alone', async () => {
    const { kubelet, plane, folder, start } = await newWorld();
    const { namespace } = kubelet;
    const metadata = { name: 'podvigil' };
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
    const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    await plane.kube('POST', accounts, { metadata });
    await plane.kube('POST', `${rbac}/roles`, {
      metadata,
      rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch'] }],
    });
    await plane.kube('POST', `${rbac}/rolebindings`, {
      metadata,
      roleRef: { kind: 'Role', ...metadata },
      subjects: [{ kind: 'ServiceAccount', namespace, ...metadata }],
    });
    const { token } = (await plane.kube('POST', `${accounts}/podvigil/token`, { spec: {} })).status;
    const kubeconfig = writeKubeconfig(join(folder, 'kubeconfig'), plane, { token });
    const service = await start({ pool: { logTail: 0 } }, { kubeconfig });

    await kubelet.create('works', status.ready());
    await kubelet.create('killed', status.failed({ code: 137, reason: 'OOMKilled' }));
    await service.sees('killed', { state: 'failed', cause: { kind: 'oom-killed' } });
    await service.counts({ ready: 1 });
    expect((await service.api('GET /v1/pools/runners/select')).body).toMatchObject({
      pod: { name: 'works' },
      confirmed: true,
    });
    await expect
      .poll(() =>
        service.lines.flatMap((line) => line.match(/may not list and watch (\w+)/)?.[1] ?? []).sort(),
      )
      .toEqual(['events', 'jobs', 'nodes']);
  });
});
