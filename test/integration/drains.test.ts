import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KubeError } from '../../shared/lib/errors.ts';
import { HOUR, MINUTE } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const HOLDING = { pool: { holdDrains: '1h', protect: true } };
const lease = async (service, body = {}) =>
  (await service.api('POST /v1/pools/runners/leases', { ttl: '24h', ...body })).body;
const release = (service, { id }) => service.api(`DELETE /v1/leases/${id}`);

async function setUp(backend = 'embedded') {
  const world = await newWorld(backend);
  const { kubelet } = world;
  await kubelet.create('runner', status.ready());
  const isBusy = async (name = 'runner') =>
    (await kubelet.get(name)).metadata.labels['podvigil.dev/busy'] === 'true';
  const cordon = (unschedulable = true) => kubelet.patchNode(kubelet.node, { spec: { unschedulable } });
  return { ...world, isBusy, cordon };
}

withCluster('holdDrains', () => {
  test('a budget refuses to evict a pod from its first lease to its last', async () => {
    const { kubelet, plane, start, isBusy } = await setUp();
    const budgets = `/apis/policy/v1/namespaces/${kubelet.namespace}/poddisruptionbudgets`;
    const spec = { minAvailable: 1_000_000, selector: { matchLabels: { 'podvigil.dev/busy': 'true' } } };
    await plane.kube('POST', budgets, { metadata: { name: 'busy' }, spec });
    const evict = () =>
      plane
        .kube('POST', `${kubelet.pods}/runner/eviction`, {
          apiVersion: 'policy/v1',
          kind: 'Eviction',
          metadata: { name: 'runner' },
        })
        .then(
          () => 'evicted',
          ({ status }) => status,
        );
    const service = await start(HOLDING);
    await service.counts({ ready: 1 });

    // Grants and releases that overlap must never leave a holder without the label.
    const labelled = await times(
      30,
      async () => {
        const held = await lease(service);
        const busy = await isBusy();
        await release(service, held);
        return held.status === 'held' && busy;
      },
      3,
    );
    expect(labelled).not.toContain(false);
    expect(await isBusy()).toBe(false);

    const [first, second] = await times(2, () => lease(service), 1);
    expect(await evict()).toBe(429);
    const idle = service.api(`GET /v1/pods/${kubelet.namespace}/runner/wait?for=idle`);
    await release(service, first);
    expect(await evict()).toBe(429);
    expect(await service.pod('runner', '/wait?for=idle&timeout=0')).toMatchObject({ outcome: 'timeout' });
    await release(service, second);
    expect((await idle).body).toMatchObject({ outcome: 'met', pod: { name: 'runner' } });
    expect((await kubelet.get('runner')).metadata.annotations).toBeUndefined();
    expect(await evict()).toBe('evicted');
    expect(await service.pod('nobody', '/wait?for=idle')).toMatchObject({ outcome: 'met', pod: null });
  });

  test('a cordoned node takes no new work, and its hold is counted from the cordon', async () => {
    const { kubelet, clock, start, isBusy, cordon } = await setUp();
    const service = await start(HOLDING);
    const held = await lease(service, { pod: 'runner' });
    clock.advance(2 * HOUR);
    await expect.poll(async () => (await service.api('GET /readyz')).status).toBe(200);

    await cordon();
    await service.sees('runner', { selectable: false, risk: { reason: 'Cordoned' } });
    expect(await lease(service)).toMatchObject({
      code: 'no-pod-available',
      detail: expect.stringContaining('drained'),
    });
    expect((await lease(service, { pod: 'runner' })).code).toBe('no-pod-available');
    expect((await lease(service, { pod: 'runner', rejoin: held.id })).status).toBe('draining');

    clock.advance(55 * MINUTE);
    await service.api(`PUT /v1/leases/${held.id}`);
    expect(await isBusy()).toBe(true);
    await clock.poll(isBusy, 10_000).toBe(false);
    expect((await kubelet.get('runner')).metadata.annotations).toBeUndefined();
    await cordon(false);
    await expect.poll(isBusy).toBe(true);
  });

  test("an autoscaler's taint dates the hold, and a spot notice lifts it at once", async () => {
    const { kubelet, start, isBusy } = await setUp();
    const service = await start(HOLDING);
    await lease(service, { pod: 'runner' });
    const taint = (key, value = '') =>
      kubelet.patchNode(kubelet.node, {
        spec: { taints: key ? [{ key, value, effect: 'NoSchedule' }] : [] },
      });
    await taint('ToBeDeletedByClusterAutoscaler', String(Math.floor((Date.now() - HOUR) / 1000)));
    await expect.poll(isBusy).toBe(false);
    await taint();
    await expect.poll(isBusy).toBe(true);
    await taint('aws-node-termination-handler/spot-itn');
    await expect.poll(isBusy).toBe(false);
    expect((await kubelet.get('runner')).metadata.annotations).toBeUndefined();
  });

  test('no mark outlives a crash or the loss of the data, and a holder that comes back keeps its own', async () => {
    const { kubelet, clock, folder, start, spawn, isBusy, cordon } = await setUp();
    await kubelet.create('other', status.ready());
    const crashing = await spawn(HOLDING);
    const [, kept] = await times(2, (i) => lease(crashing, { pod: ['runner', 'other'][i] }));
    await crashing.kill();
    for (const file of ['table.mdb', 'table.mdb-lock']) rmSync(join(folder, file));
    await cordon();

    clock.advance(MINUTE);
    const service = await start(HOLDING);
    expect((await lease(service, { pod: 'other', rejoin: kept.id })).status).toBe('draining');
    await clock.poll(() => Promise.all([isBusy(), isBusy('other')])).toEqual([false, true]);
  });

  test('an installation takes off only its own marks, and a shared one once both have let go', async () => {
    const { kubelet, plane, start, isBusy } = await setUp();
    const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
    await kubelet.patch('runner', { metadata: { annotations } });
    await kubelet.create('by-hand', status.ready(), {
      metadata: { labels: { 'podvigil.dev/busy': 'true' } },
    });
    const ours = await start(HOLDING);
    const held = await lease(ours, { pod: 'runner' });
    const patches = [];
    const wrapCluster = (cluster) => ({
      ...cluster,
      patchPod: (...given) => patches.push(given) && cluster.patchPod(...given),
    });
    const pool = { namespace: kubelet.namespace, holdDrains: '1h' };
    const laptop = await newWorld();
    const theirs = await laptop.start({ pool }, { wrapCluster, kubeconfig: plane.kubeconfig });
    laptop.clock.advance(10_000);
    await theirs.counts({ ready: 2 });
    await theirs.deps.queues.reap.flush();
    expect(patches).toEqual([]);

    const shared = await lease(theirs, { pod: 'runner' });
    await release(ours, held);
    expect(await isBusy()).toBe(true);
    await release(theirs, shared);
    expect([await isBusy(), await isBusy('by-hand')]).toEqual([false, true]);
    expect((await kubelet.get('runner')).metadata.annotations).toEqual(annotations);
  });

  /** The times at which the pod's claims lapse. */
  const claimsOn = async (kubelet) =>
    Object.entries((await kubelet.get('runner')).metadata.annotations ?? {})
      .filter(([key]) => key.startsWith('podvigil.dev/held-by-'))
      .map(([, text]) => Date.parse(text.split(/[/ ]/)[1]));

  test('a claim is renewed while its pod is busy', async () => {
    const { kubelet, clock, start } = await setUp();
    await lease(await start(HOLDING), { pod: 'runner' });
    const [first] = await claimsOn(kubelet);
    clock.advance(31 * MINUTE);
    await expect.poll(async () => (await claimsOn(kubelet))[0]).toBeGreaterThan(first + 30 * MINUTE);
  });

  const copiers = {
    'an imported copy': async (from, to) => {
      const { stdout: input } = await runCli(['export', '--data', from]);
      expect((await runCli(['import', '--data', to, '-'], { input })).code).toBe(0);
    },
    'a copy of the folder': (from, to) => cpSync(from, to, { recursive: true }),
  };
  test.each(Object.keys(copiers))(
    "%s leaves its original's marks alone, until their claim lapses",
    async (how) => {
      const { kubelet, plane, folder, start, isBusy } = await setUp();
      const original = await start(HOLDING);
      const held = await lease(original, { pod: 'runner' });
      await original.stop();
      const copy = await newWorld();
      await copiers[how](folder, copy.folder);

      const pool = { ...HOLDING.pool, namespace: kubelet.namespace };
      const service = await copy.start({ pool }, { kubeconfig: plane.kubeconfig });
      expect((await release(service, held)).status).toBe(204);
      expect(await isBusy()).toBe(true);
      copy.clock.advance(HOUR);
      await copy.clock.poll(isBusy).toBe(false);
      expect((await kubelet.get('runner')).metadata.annotations).toBeUndefined();
    },
  );

  test('two releases of one name, in two namespaces, each have a claim of their own', async () => {
    const { kubelet, plane } = await setUp();
    const pool = { ...HOLDING.pool, namespace: kubelet.namespace };
    const wrapBackend = (backend) => ({ ...backend, place: 'podvigil-0 /data' });
    for (const POD_NAMESPACE of ['one', 'other']) {
      const options = { kubeconfig: plane.kubeconfig, wrapBackend, variables: { POD_NAMESPACE } };
      await lease(await (await newWorld()).start({ pool }, options), { pod: 'runner' });
    }
    expect(await claimsOn(kubelet)).toHaveLength(2);
  });

  test('a pod that a policy forbids patching does not keep work from the others', async () => {
    const { kubelet, start } = await setUp();
    await kubelet.create('other', status.ready());
    const wrapCluster = (cluster) => ({
      ...cluster,
      patchPod: (pod, ...rest) =>
        pod.name === 'runner' ? Promise.reject(new KubeError('denied', 403)) : cluster.patchPod(pod, ...rest),
    });
    const service = await start(HOLDING, { wrapCluster });
    await service.counts({ ready: 2 });
    const given = await times(3, () => lease(service, { strategy: 'least-loaded' }), 1);
    expect(given.map(({ pod }) => pod?.name)).toEqual(['other', 'other', 'other']);
  });

  test('a pod that cannot be labelled is not leased', async () => {
    const { start } = await setUp();
    const patchPod = () => Promise.reject(new KubeError('forbidden', 403));
    const service = await start(HOLDING, { wrapCluster: (cluster) => ({ ...cluster, patchPod }) });
    expect(await lease(service, { pod: 'runner' })).toMatchObject({ status: 503, code: 'cannot-label' });
    expect((await service.api('GET /v1/pools/runners/demand')).body.leases).toBe(0);
  });

  test('a request in line keeps its place when the pod that it was to get cannot be labelled', async () => {
    const { kubelet, start } = await setUp();
    await kubelet.set('runner', status.unready());
    const patchPod = () => Promise.reject(new KubeError('forbidden', 403));
    const service = await start(HOLDING, { wrapCluster: (cluster) => ({ ...cluster, patchPod }) });
    const { ticket } = await lease(service, { wait: '1ms', ticketTtl: '5m' });

    await kubelet.set('runner', status.ready());
    await service.sees('runner', 'ready');
    expect(await lease(service, { wait: '1ms', ticket })).toMatchObject({ code: 'cannot-label' });
    expect((await service.api('GET /v1/pools/runners/demand')).body.waiting).toBe(1);
  });
});
