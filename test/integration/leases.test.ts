import { expect, test } from 'vitest';
import { Client, LeaseBrokenError } from '../../client/index.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { status, times } from '../support/kubelet.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const LEASE = 'POST /v1/pools/runners/leases';
const lease = async (service, body = {}) => (await service.api(LEASE, body)).body;
const hears = async (service, { id }, from = 'held') =>
  (await service.api(`PUT /v1/leases/${id}?wait=25s&status=${from}`)).body;

withCluster('leases', () => {
  test.each(['reboots', 'is lost'])(
    '26 holders on a node all hear when it %s, and a holder on another does not',
    async (fate) => {
      const { kubelet, start } = await newWorld();
      const node = await kubelet.addNode();
      await times(26, (i) => kubelet.create(`tf-${i}`, status.ready(), { node }));
      await kubelet.create('elsewhere', status.ready());
      const service = await start({ pool: { lostAfter: '1s' } });
      await service.counts({ ready: 27 });
      const client = new Client({ url: service.url });
      const working = new Set();
      const hold = (pod) =>
        client
          .withPod(
            'runners',
            { pod },
            (_, signal) =>
              new Promise((resolve) => working.add(pod) && signal.addEventListener('abort', resolve)),
          )
          .catch((error) => error);
      const holders = Array.from({ length: 26 }, (_, i) => hold(`tf-${i}`));
      const bystander = await lease(service, { pod: 'elsewhere' });
      await expect.poll(() => working.size).toBe(26);

      await (fate === 'reboots' ? kubelet.reboot(node) : kubelet.setNodeReady(node, 'Unknown'));
      for (const error of await Promise.all(holders)) {
        expect(error).toBeInstanceOf(LeaseBrokenError);
        expect(error).toMatchObject({ cause: { kind: 'node-lost' }, retryable: true, verdict: { node } });
      }
      expect((await service.api(`PUT /v1/leases/${bystander.id}`)).body.status).toBe('held');
    },
  );

  test.each(BACKENDS)(
    'a lease drains, recovers, breaks on a restart with its cause, and stays broken (%s)',
    async (backend) => {
      const { kubelet, start } = await newWorld(backend);
      const service = await start();
      await kubelet.create('runner', status.ready(), { spec: { restartPolicy: 'Always' } });
      const held = await lease(service, { wait: '20s' });
      expect(held).toMatchObject({ status: 'held', cause: null, pod: { name: 'runner' } });

      await kubelet.set('runner', status.unready());
      expect((await hears(service, held)).status).toBe('draining');
      await kubelet.set('runner', status.ready());
      expect((await hears(service, held, 'draining')).status).toBe('held');
      await kubelet.set(
        'runner',
        status.ready({ restartCount: 1, lastState: status.exit({ code: 137, reason: 'OOMKilled' }) }),
      );
      expect(await hears(service, held)).toMatchObject({
        status: 'broken',
        cause: { kind: 'oom-killed' },
        pod: { state: 'ready', restarts: 1 },
      });

      const second = await lease(service);
      await kubelet.delete('runner', 900);
      expect(await hears(service, second)).toMatchObject({ status: 'draining', cause: { kind: 'deleted' } });
      expect(await hears(service, held)).toMatchObject({ status: 'broken', cause: { kind: 'oom-killed' } });
      await kubelet.delete('runner');
      expect(await hears(service, second, 'draining')).toMatchObject({
        status: 'broken',
        pod: { state: 'gone' },
      });
    },
  );

  test('a named pod that is dead or replaced gets 409, and one that leaves the pool drains', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start();
    const { metadata } = await kubelet.create('runner', status.failed());
    expect(await lease(service, { pod: 'runner' })).toMatchObject({
      status: 409,
      code: 'pod-dead',
      pod: { state: 'failed' },
    });
    await kubelet.delete('runner');
    await kubelet.create('runner', status.ready());
    expect(await lease(service, { pod: 'runner', uid: metadata.uid })).toMatchObject({
      status: 409,
      pod: { uid: metadata.uid },
    });
    expect(await lease(service, { pod: 'nobody' })).toMatchObject({ status: 404, code: 'pod-not-found' });

    const held = await lease(service, { pod: `${kubelet.namespace}/runner` });
    await kubelet.patch('runner', { metadata: { labels: { app: 'debug' } } });
    expect((await hears(service, held)).status).toBe('draining');
    expect((await lease(service, { pod: 'runner' })).code).toBe('pod-not-in-pool');
    await kubelet.delete('runner');
    expect((await lease(service, { pod: 'runner', uid: held.pod.uid })).code).toBe('pod-dead');
  });

  test('a 404 that is overtaken by the pod itself does not bury it', async () => {
    const { kubelet, start } = await newWorld();
    const race = { service: undefined };
    const getPod = (cluster) => async (namespace, name) => {
      const answer = await cluster.getPod(namespace, name);
      if (!answer) await kubelet.create(name, status.ready()).then(() => race.service.sees(name, 'ready'));
      return answer;
    };
    race.service = await start({}, { wrapCluster: (cluster) => ({ ...cluster, getPod: getPod(cluster) }) });

    expect((await lease(race.service, { pod: 'runner' })).code).toBe('pod-not-found');
    expect((await lease(race.service, { pod: 'runner', selector: 'app=web' })).code).toBe('pod-not-in-pool');
    expect((await lease(race.service)).status).toBe('held');
  });

  test.each(BACKENDS)(
    '50 clients racing for 10 pods never share one, and none is refused while a pod has room (%s)',
    async (backend) => {
      const { kubelet, start, spawn } = await newWorld(backend);
      await times(10, (i) => kubelet.create(`runner-${i}`, status.ready()));
      const settings = { pool: { maxLeasesPerPod: 1 } };
      const services = [await start(settings), ...(backend === 'embedded' ? [] : [await spawn(settings)])];
      for (const service of services) await service.counts({ ready: 10 });

      const answers = await times(
        50,
        (i) => lease(services[i % services.length], i % 3 ? { key: 'same' } : {}),
        50,
      );
      const granted = answers.filter(({ id }) => id);
      expect(new Set(granted.map(({ pod }) => pod.name)).size).toBe(10);
      expect(granted).toHaveLength(10);
      expect(answers.find(({ code }) => code)).toMatchObject({
        code: 'no-pod-available',
        detail: expect.stringContaining('10 fully leased'),
      });

      expect((await services[0].api(`DELETE /v1/leases/${granted[3].id}`)).status).toBe(204);
      expect((await lease(services.at(-1))).pod.name).toBe(granted[3].pod.name);
      const waiting = lease(services.at(-1), { wait: '25s' });
      await services[0].api(`DELETE /v1/leases/${granted[7].id}`);
      expect((await waiting).pod.name).toBe(granted[7].pod.name);
    },
  );

  test('least-loaded evens out, a full sticky pod spills to its next, and an abandoned lease expires', async () => {
    const { kubelet, clock, start } = await newWorld();
    await times(4, (i) => kubelet.create(`runner-${i}`, status.ready()));
    const service = await start({ pool: { maxLeasesPerPod: 2 } });
    await service.counts({ ready: 4 });
    const select = async (query) =>
      (await service.api(`GET /v1/pools/runners/select?key=k${query}`)).body.pod.name;
    const own = await select('');
    const next = await select(`&exclude=${own}`);

    const sticky = await times(3, () => lease(service, { key: 'k' }), 1);
    expect(sticky.map(({ pod }) => pod.name)).toEqual([own, own, next]);
    const spread = await times(2, () => lease(service, { strategy: 'least-loaded' }), 1);
    expect(new Set([own, next, ...spread.map(({ pod }) => pod.name)]).size).toBe(4);

    const abandoned = await lease(service, { pod: next, ttl: '30s' });
    expect((await lease(service, { pod: next })).code).toBe('no-pod-available');
    clock.advance(30 * SECOND);
    expect((await lease(service, { pod: next })).status).toBe('held');
    expect((await service.api(`PUT /v1/leases/${abandoned.id}`)).body.code).toBe('lease-not-found');
  });

  test('protect annotates a leased pod and undoes only its own work, also after a crash', async () => {
    const { kubelet, clock, spawn, start } = await newWorld();
    const theirs = { 'karpenter.sh/do-not-disrupt': '30m' };
    await kubelet.create('runner', status.ready(), { metadata: { annotations: theirs } });
    const annotations = async () => (await kubelet.get('runner')).metadata.annotations;
    const settings = { pool: { protect: true } };
    const service = await spawn(settings);

    const [first, second] = await times(2, () => lease(service, { pod: 'runner' }), 1);
    const guarded = {
      ...theirs,
      'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
      'controller.kubernetes.io/pod-deletion-cost': '2147483647',
    };
    await service.api(`DELETE /v1/leases/${first.id}`);
    expect(await annotations()).toMatchObject(guarded);
    await service.api(`DELETE /v1/leases/${second.id}`);
    expect(await annotations()).toEqual(theirs);

    await lease(service, { pod: 'runner' });
    await service.kill();
    expect(await annotations()).toMatchObject(guarded);
    clock.advance(2 * MINUTE);
    await start(settings);
    await expect.poll(annotations).toEqual(theirs);
  });

  test('protect is lifted when the node is interrupted, and not when it is only being replaced', async () => {
    const { kubelet, plane, start } = await newWorld();
    await kubelet.create('runner', status.ready());
    const service = await start({ pool: { protect: true } });
    const annotations = async () => (await kubelet.get('runner')).metadata.annotations;
    const { id } = await lease(service, { pod: 'runner' });
    await kubelet.patchNode(kubelet.node, {
      spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] },
    });
    await service.sees('runner', { selectable: false });
    expect(await annotations()).toMatchObject({ 'karpenter.sh/do-not-disrupt': 'true' });

    await plane.kube('POST', '/api/v1/namespaces/default/events', {
      metadata: { generateName: 'notice-' },
      involvedObject: { kind: 'Node', name: kubelet.node },
      reason: 'SpotInterrupted',
    });
    await expect.poll(annotations).toBeUndefined();
    expect((await service.api(`PUT /v1/leases/${id}`)).body.status).toBe('draining');
  });
});
