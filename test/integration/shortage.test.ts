import { expect, test } from 'vitest';
import { createHandler as createSweep } from '../../functions/sweep/handler.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { invocation } from '../../shared/ports/invocation.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

async function setUp(options = undefined) {
  const world = await newWorld();
  const { kubelet, clock } = world;
  const receiver = await startReceiver(clock);
  await Promise.all(['a', 'b'].map((name) => kubelet.create(name, status.ready())));
  const alerts = [{ name: 'ops', type: 'webhook', url: receiver.url, self: false }];
  const service = await world.start({ pool: { minSelectable: 2 }, alerts }, options);
  const { deps } = service;
  clock.stop();
  /** The service's own may fall any number of steps behind. */
  const sweep = createSweep(deps, SECOND);
  const lastBeat = async () => (await deps.store.status.get('only')).heartbeat;
  /** The watcher's own cannot be waited for: one under way at a step sleeps on the stopped clock. */
  async function heartbeat() {
    const at = clock.now();
    await deps.queues.observations.send([{ ...(await lastBeat()), type: 'heartbeat', at }]);
    await expect.poll(lastBeat, { interval: 5 }).toMatchObject({ at });
  }
  /** In steps so small that the state stays fresh between heartbeats. */
  async function pass(ms, { beats = true } = {}) {
    for (const end = clock.now() + ms; clock.now() < end; ) {
      clock.advance(10 * SECOND);
      if (beats) await heartbeat();
      await sweep({}, invocation());
      await deps.queues.alerts.flush();
    }
  }
  const told = async () =>
    (await service.api('GET /v1/alerts/deliveries')).body.deliveries.map(({ type }) =>
      type.split('.').at(-1),
    );
  return { ...world, service, receiver, pass, told };
}

withCluster('minSelectable', () => {
  test('too few pods for two minutes open one incident, which resolves when there are enough', async () => {
    const { kubelet, service, receiver, pass, told } = await setUp();
    await kubelet.delete('b');
    await service.sees('b', 'gone');
    await pass(110 * SECOND);
    expect(await told()).toEqual([]);
    await pass(MINUTE);
    await expect
      .poll(() => receiver.events[0]?.data)
      .toMatchObject({
        pool: 'runners',
        scope: 'pool runners',
        summary: 'Pool runners has 1 selectable pod and needs 2.',
      });

    await kubelet.create('c', status.ready());
    await service.sees('c', 'ready');
    await pass(20 * SECOND);
    await expect.poll(told).toEqual(['resolved', 'opened']);
  });

  test('a slow rollout does not trip it, until the new pod meets an obstacle', async () => {
    const { kubelet, service, pass, told } = await setUp();
    await kubelet.delete('b');
    await kubelet.create('c', status.waiting());
    await service.sees('c', 'starting');
    await pass(3 * MINUTE);
    expect(await told()).toEqual([]);

    await kubelet.set('c', status.waiting('ErrImagePull', 'i/o timeout'));
    await service.sees('c', { cause: { kind: 'image-pull' } });
    await pass(3 * MINUTE);
    expect(await told()).toEqual(['opened']);
  });

  test('a table that is not caught up does not trip it', async () => {
    let isDeaf = false;
    const wrapBackend = (backend) => {
      const { observations } = backend.queues;
      const send = (tasks, delay) => (isDeaf ? Promise.resolve() : observations.send(tasks, delay));
      return {
        ...backend,
        queues: { ...backend.queues, observations: { send, flush: () => observations.flush() } },
      };
    };
    const { kubelet, service, pass, told } = await setUp({ wrapBackend });
    await kubelet.delete('b');
    await service.sees('b', 'gone');
    await pass(30 * SECOND);
    isDeaf = true;
    await pass(4 * MINUTE, { beats: false });
    expect(await told()).toEqual([]);
    isDeaf = false;
  });
});
