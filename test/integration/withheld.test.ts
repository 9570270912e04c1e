import { expect, test } from 'vitest';
import { MINUTE } from '../../shared/lib/time.ts';
import { readiness, statesOf } from '../support/faults/spy.ts';
import { status } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

/** As SQS does to a failed message: some observations stay hidden while the heartbeats behind them pass. */
function hiding() {
  const queue = { types: [], hidden: [] };
  const wrapBackend = (backend) => {
    const { observations } = backend.queues;
    const send = (tasks, delayMs) => {
      queue.hidden.push(...tasks.filter(({ type }) => queue.types.includes(type)));
      return observations.send(
        tasks.filter(({ type }) => !queue.types.includes(type)),
        delayMs,
      );
    };
    return {
      ...backend,
      queues: { ...backend.queues, observations: { send, flush: () => observations.flush() } },
    };
  };
  return Object.assign(queue, { wrapBackend });
}

const countsIn = async (service) => (await service.api('GET /v1/pools')).body.pools[0].counts;

/** With the timers hidden too, it is the request that finds the time run out. */
const FINDERS = [
  ['a timer', []],
  ['a request', ['recheck-pod']],
];

withCluster('an observation that heartbeats overtake', () => {
  test.each(FINDERS)('does not make a ready pod stuck, when %s comes first', async (_, alsoHidden) => {
    const { kubelet, clock, start } = await newWorld();
    const queue = hiding();
    await kubelet.create('slow', status.waiting());
    await kubelet.create('stuck', status.waiting());
    const service = await start({}, queue);
    await service.counts({ starting: 2 });
    const { resume } = await service.pod('slow', '/wait?for=ready&timeout=0');
    const { uid } = (await kubelet.get('slow')).metadata;

    queue.types = ['pod', ...alsoHidden];
    await kubelet.set('slow', status.ready());
    await expect.poll(() => queue.hidden.map(({ type }) => type)).toContain('pod');
    clock.advance(11 * MINUTE);
    await expect.poll(() => readiness(service)).toBe(200);
    if (alsoHidden.length === 0)
      await clock.poll(() => countsIn(service)).toMatchObject({ ready: 1, stuck: 1 });

    // A wait that is resumed does not begin by asking the cluster.
    expect(await service.pod('slow', `/wait?for=ready&resume=${resume}`)).toMatchObject({ outcome: 'met' });
    expect(await service.pod('stuck', '/wait?for=ready')).toMatchObject({ outcome: 'doomed' });
    expect((await service.deps.store.pods.get(uid)).timeline.map(({ state }) => state)).toEqual([
      'starting',
      'ready',
    ]);
  });

  test.each(FINDERS)(
    'does not break a lease on a node that is back, when %s comes first',
    async (_, alsoHidden) => {
      const { kubelet, clock, start } = await newWorld();
      const queue = hiding();
      const names = ['first', 'second'];
      for (const name of names) await kubelet.create(name, status.ready());
      const service = await start({}, queue);
      await service.counts({ ready: 2 });
      const lease = (await service.api('POST /v1/pools/runners/leases', { pod: 'first', ttl: '1h' })).body;
      await kubelet.setNodeReady(kubelet.node, 'Unknown');
      await service.counts({ unready: 2 });
      await clock.poll(async () => (await service.deps.store.nodes.get(kubelet.node)).dueAt).toBeUndefined();

      queue.types = ['node', ...alsoHidden];
      await kubelet.setNodeReady(kubelet.node, 'True');
      await expect.poll(() => queue.hidden.map(({ type }) => type)).toContain('node');
      clock.advance(6 * MINUTE);
      await expect.poll(() => readiness(service)).toBe(200);
      if (alsoHidden.length === 0) await clock.poll(() => countsIn(service)).toMatchObject({ ready: 2 });

      expect((await service.api(`PUT /v1/leases/${lease.id}`)).body.status).toBe('held');
      for (const name of names) expect(statesOf(await service.pod(name))).not.toContain('lost');
    },
  );

  test('does not lose a new pod on a node that is back', async () => {
    const { kubelet, start } = await newWorld();
    const queue = hiding();
    await kubelet.setNodeReady(kubelet.node, 'Unknown', 10 * MINUTE);
    const service = await start({}, queue);

    queue.types = ['node'];
    await kubelet.setNodeReady(kubelet.node, 'True');
    await kubelet.create('new', status.ready());

    await service.counts({ ready: 1 });
    expect(statesOf(await service.pod('new'))).not.toContain('lost');
  });
});
