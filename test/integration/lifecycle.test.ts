import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { KubeError } from '../../shared/lib/errors.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import { status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const SECRET = 'whsec_cG9kdmlnaWwtZXhhbXBsZS1rZXktMjRi';
const SPOT_TAINT = { key: 'aws-node-termination-handler/spot-itn', effect: 'NoSchedule' };
const hook = (receiver, more = {}) => ({
  name: 'hook',
  type: 'webhook',
  url: receiver.url,
  per: 'pod',
  ...more,
});

withCluster("a pod's life", () => {
  test('a pod that fails is stored with its cause, reaches a webhook and is deleted; a Pending one is left', async () => {
    const [{ kubelet, spawn }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const service = await spawn({
      pool: { reap: { mode: 'on', failedAfter: 0 } },
      alerts: [hook(receiver, { secret: SECRET })],
    });
    await kubelet.create('pending');
    await kubelet.create('runner', status.ready());
    await service.sees('runner', 'ready');

    await kubelet.set('runner', status.failed({ code: 3, message: 'no such target' }));
    const pod = await service.sees('runner', { state: 'gone', reap: { decision: 'reaped' } });
    expect(pod).toMatchObject({
      cause: { kind: 'exit-error', exitCode: 3 },
      summary: expect.stringContaining('no such target'),
      stopped: true,
    });
    expect(await kubelet.names()).toEqual(['pending']);

    await expect
      .poll(() => receiver.events.map(({ type }) => type).sort())
      .toEqual(['failed', 'gone', 'reaped'].map((type) => `dev.podvigil.pod.${type}`));
    const { body, headers } = receiver.attempts.find(({ event }) => event.type.endsWith('failed'));
    expect(new Webhook(SECRET).verify(body, headers).data).toMatchObject({
      name: 'runner',
      state: 'failed',
      cause: { kind: 'exit-error' },
    });
    expect((await service.kill('SIGTERM')).code).toBe(0);
    expect(service.stderr).not.toMatch(/s3cr3t|whsec_/);
  });

  test('a pod relabelled out of its pool is not picked, and is not reported dead', async () => {
    const [{ kubelet, start }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const service = await start({ alerts: [hook(receiver)] });
    await kubelet.create('leaver', status.ready());
    await service.sees('leaver', 'ready');

    await kubelet.patch('leaver', { metadata: { labels: { app: 'debug' } } });
    await service.sees('leaver', { code: 'pod-not-found' });
    expect((await service.api('GET /v1/pools/runners/select')).status).toBe(503);
    await kubelet.set('leaver', status.failed());
    await kubelet.create('witness', status.failed());
    await expect.poll(() => receiver.events.map(({ data }) => data.name)).toEqual(['witness']);
    expect((await service.api('GET /v1/history')).body.entries.map(({ pod }) => pod.name)).toEqual([
      'witness',
    ]);
  });

  test('no env value, command or foreign annotation reaches a queue, the table or a log', async () => {
    const { kubelet, start } = await newWorld();
    const written = [];
    const record = (target, method) => {
      const original = target[method].bind(target);
      target[method] = (...args) => written.push(JSON.stringify(args)) && original(...args);
    };
    const wrapBackend = (backend) => {
      record(backend.table, 'put');
      for (const queue of Object.values(backend.queues)) record(queue, 'send');
      return backend;
    };
    const service = await start({ pool: { reap: { mode: 'on', failedAfter: 0 } } }, { wrapBackend });
    const containers = [
      {
        name: 'runner',
        image: 'runner:1',
        command: ['login', 'hunter2'],
        env: [{ name: 'PASSWORD', value: 'hunter2' }],
      },
    ];
    await kubelet.create('runner', status.ready(), {
      metadata: { annotations: { 'last-applied': 'hunter2' } },
      spec: { containers },
    });
    await service.api('POST /v1/pools/runners/leases', { wait: '20s' });
    await kubelet.set('runner', status.failed());
    await service.sees('runner', 'gone');

    const everything = [...written, ...service.lines].join('\n');
    expect(everything).toContain('runner:1');
    expect(everything).not.toMatch(/hunter2|PASSWORD/);
  });

  test('late evidence corrects the cause, and a namesake inherits nothing', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start();
    const first = await kubelet.create('runner', status.ready());
    await service.sees('runner', 'ready');
    await kubelet.delete('runner');
    await service.sees('runner', { state: 'gone', cause: { kind: 'deleted' } });
    const second = await kubelet.create('runner', status.ready());

    await kubelet.emit(first, 'Preempted', `Preempted by pod 1234 on node ${kubelet.node}`);
    await expect
      .poll(() => service.pod('runner', `?uid=${first.metadata.uid}`))
      .toMatchObject({ state: 'gone', cause: { kind: 'preempted' }, retryable: true });
    await kubelet.delete('runner');
    await service.sees('runner', { uid: second.metadata.uid, state: 'gone', cause: { kind: 'deleted' } });
    const { entries } = (await service.api('GET /v1/history?cause=preempted&state=gone&since=1h')).body;
    expect(entries.map(({ pod }) => pod.uid)).toEqual([first.metadata.uid]);
  });

  test.each(BACKENDS)(
    'news of a node reaches a pod whose first record is still being written (%s)',
    async (backend) => {
      const { kubelet, clock, start } = await newWorld(backend);
      const { metadata } = await kubelet.create('runner', undefined, { metadata: { labels: { app: 'no' } } });
      await kubelet.set('runner', status.ready());
      let nodeFoundItsPods: (() => void) | undefined;
      const wrapBackend = (backend) => {
        const { table } = backend;
        const [put, query] = [table.put.bind(table), table.query.bind(table)];
        table.put = async (item) => {
          if (item.pk.endsWith(`#pod#${metadata.uid}`) && !nodeFoundItsPods)
            await new Promise<void>((resolve, reject) => {
              nodeFoundItsPods = resolve;
              kubelet.patchNode(kubelet.node, { spec: { taints: [SPOT_TAINT] } }).catch(reject);
            });
          return put(item);
        };
        table.query = (index, ...rest) =>
          query(index, ...rest).finally(() => index === 'node' && nodeFoundItsPods?.());
        return backend;
      };
      const { deps } = await start({}, { wrapBackend });
      // The node's pods are judged again after a while, which would hide the loss.
      clock.stop();
      await kubelet.patch('runner', { metadata: { labels: { app: 'runner' } } });

      await expect
        .poll(async () => (await deps.store.pods.get(metadata.uid))?.verdict)
        .toMatchObject({ state: 'ready', selectable: false });
    },
  );

  test("a pod that vanished while the service was down is explained from its Events and its node's", async () => {
    const { kubelet, plane, start } = await newWorld();
    const doomedNode = await kubelet.addNode();
    const evicted = await kubelet.create('evicted', status.ready());
    await kubelet.create('stranded', status.ready(), { node: doomedNode });
    await kubelet.create('mystery', status.ready());
    const before = await start();
    await before.counts({ ready: 3 });
    await before.stop();

    const unseen = await kubelet.create('unseen');
    await kubelet.emit(evicted, 'Evicted', 'The node was low on resource: memory. ');
    await kubelet.emit(unseen, 'Preempted', 'Preempted by pod 1234 on node worker-1');
    await kubelet.deleteNode(doomedNode);
    await times(4, (i) => kubelet.delete(['evicted', 'stranded', 'mystery', 'unseen'][i]));

    // A changed config makes it list, and the deletes themselves are too old to be watched.
    const { metadata } = await plane.kube('GET', kubelet.pods);
    const wrapCluster = (cluster) => ({
      ...cluster,
      watch: (scope, version, signal) =>
        scope.resource === 'pods' && Number(version) < Number(metadata.resourceVersion)
          ? Promise.reject(new KubeError('too old resource version', 410))
          : cluster.watch(scope, version, signal),
    });
    const after = await start({ pool: { port: 1234 } }, { wrapCluster });
    await after.sees('evicted', { state: 'gone', cause: { kind: 'evicted' } });
    await after.sees('stranded', { state: 'gone', cause: { kind: 'node-lost' } });
    await after.sees('unseen', { state: 'gone', cause: { kind: 'preempted' } });
    await after.sees('mystery', { state: 'gone', cause: { kind: 'unknown' } });
  });

  test.each(BACKENDS)('a pod turns stuck, and another lost, by time alone (%s)', async (backend) => {
    const { kubelet, clock, start } = await newWorld(backend);
    const service = await start();
    const node = await kubelet.addNode();
    await kubelet.create('slow', status.waiting());
    await kubelet.create('cut-off', status.ready(), { node });
    await kubelet.setNodeReady(node, 'Unknown');

    await service.counts({ starting: 1, unready: 1 });
    clock.advance(11 * MINUTE);

    // The counts come from what is stored, not from a fresh judgement.
    await clock
      .poll(async () => (await service.api('GET /v1/pools')).body.pools[0].counts)
      .toMatchObject({ stuck: 1, lost: 1 });
    expect((await service.pod('cut-off')).history.at(-1)).toMatchObject({
      state: 'lost',
      cause: { kind: 'node-lost' },
    });
    await kubelet.setNodeReady(node, 'True');
    await service.counts({ ready: 1, lost: 0 });
  });

  test("a flapping pod's record stays bounded, and a gone pod is forgotten after historyFor", async () => {
    const { kubelet, clock, start } = await newWorld();
    const service = await start({ historyFor: '10m' });
    await kubelet.create('flapper', status.ready());
    for (let i = 0; i < 22; i++) {
      for (const state of ['unready', 'ready']) {
        await kubelet.set('flapper', status[state]());
        await service.sees('flapper', state);
      }
    }
    expect((await service.pod('flapper')).history).toHaveLength(32);

    await kubelet.delete('flapper');
    await service.sees('flapper', 'gone');
    clock.advance(11 * MINUTE);
    await service.sees('flapper', { code: 'pod-not-found' });
    await expect.poll(async () => (await service.api('GET /v1/history')).body.entries).toEqual([]);
  });
});
