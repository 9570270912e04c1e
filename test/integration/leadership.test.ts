import { expect, onTestFinished, test } from 'vitest';
import { createHandler } from '../../functions/watcher/handler.ts';
import { awsBackend, awsCoordination, awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { cloudWatchMetrics } from '../../shared/lambda/metric-lines.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { createDeps } from '../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';
import { openStore } from '../../shared/store/store.ts';
import { startKubeProxy } from '../support/faults/kube-proxy.ts';
import { readiness, spyOnObservations, withTable } from '../support/faults/spy.ts';
import { status } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

/** The service's own watcher never leads, so the test plays the schedule. */
const withoutWatcher = (backend) => ({ ...backend, elector: { isVacant: () => false } });

withCluster('watchers on Lambda', () => {
  async function stack() {
    const world = await newWorld('aws');
    const proxy = await startKubeProxy(world);
    const service = await world.start({}, { wrapBackend: withoutWatcher, waits: false });
    const { config } = service.deps;
    const backend = awsBackend(awsNamesFrom(world.env), world.clock);
    const store = openStore(backend, config.cluster, world.clock);
    const record = () => store.watcher.get(SINGLETON_ID);

    const runs = [];
    // A Lambda cannot be told to stop, but it leaves once it finds that it no longer leads.
    onTestFinished(async () => {
      for (const run of runs) run.dead = false;
      await store.watcher.update(SINGLETON_ID, () => ({}));
      world.clock.advance(5 * SECOND);
      await Promise.allSettled(runs.map(({ done }) => done));
    });

    /** One invocation. With `aheadMs` it finds the others that much older, without the wait. */
    function invoke(remainingMs, aheadMs = 0, build = undefined) {
      const spy = spyOnObservations();
      const run = { ...spy, dead: false, outcome: undefined };
      const guard = (work) => (run.dead ? Promise.reject(new Error('dead')) : work());
      const mortal = withTable(backend, { put: (item) => guard(() => backend.table.put(item)) });
      const { observations } = spy.wrapBackend(backend).queues;
      const clock = { ...world.clock, now: () => world.clock.now() + aheadMs };
      const context = { getRemainingTimeInMillis: () => remainingMs };
      const queues = {
        observations: { ...observations, send: (tasks) => guard(() => observations.send(tasks)) },
      };
      const deps = createDeps({
        metrics: cloudWatchMetrics(),
        ...service.deps,
        clock,
        cluster: proxy.via().wrapCluster(),
        backend: { ...mortal, ...awsCoordination(clock), queues },
      });
      const done = createHandler(deps, build)({}, context).then((outcome) => {
        run.outcome = outcome;
        return outcome;
      });
      runs.push(run);
      return Object.assign(run, { done });
    }
    return { ...world, proxy, service, invoke, record };
  }

  test('after a deploy the new watcher takes over at once, from one with no build stamp too', async () => {
    const { clock, invoke, record } = await stack();
    const unstamped = invoke(15 * MINUTE);
    await expect.poll(async () => (await record())?.leader).toBeDefined();
    clock.stop();

    const first = invoke(15 * MINUTE, 0, 'first');
    await expect.poll(async () => (await record()).leader.build).toBe('first');
    expect(await invoke(15 * MINUTE, 0, 'first').done).toEqual({ led: false });
    invoke(15 * MINUTE, 0, 'second');
    await expect.poll(async () => (await record()).leader.build).toBe('second');

    clock.resume();
    await clock.poll(() => [unstamped.outcome, first.outcome]).toEqual([{ led: true }, { led: true }]);
  });

  test('a leader near its time limit hands over, with nothing missed and no new list', async () => {
    const { kubelet, clock, proxy, service, invoke } = await stack();
    await kubelet.create('same', status.ready());
    await kubelet.create('goes', status.ready());
    const old = invoke(80 * SECOND);
    await expect.poll(() => readiness(service)).toBe(200);
    await service.counts({ ready: 2 });
    proxy.calls.length = 0;

    const successor = invoke(15 * MINUTE);
    await kubelet.create('during', status.ready());
    await clock.poll(() => old.outcome, 100).toEqual({ led: true });
    await kubelet.delete('goes');
    await kubelet.create('after', status.ready());

    await service.sees('goes', 'gone');
    await service.counts({ ready: 3 });
    expect(successor.takePods()).not.toContain('same');
    expect(old.takePods()).not.toContain('after');
    expect(proxy.calls.filter(({ list }) => list)).toEqual([]);
    expect(await invoke(15 * MINUTE).done).toEqual({ led: false });
  });

  test('a leader that dies is replaced once its lease runs out, from where it last saved', async () => {
    const { kubelet, clock, service, invoke, record } = await stack();
    await kubelet.create('same', status.ready());
    await kubelet.create('goes', status.ready());
    const old = invoke(15 * MINUTE);
    await expect.poll(() => readiness(service)).toBe(200);
    await service.counts({ ready: 2 });
    const { leader } = await record();

    clock.stop();
    old.dead = true;
    await kubelet.delete('goes');
    await kubelet.create('unseen', status.ready());
    expect(await invoke(15 * MINUTE).done).toEqual({ led: false });
    clock.resume();
    expect((await service.pod('goes')).state).toBe('ready');

    const successor = invoke(15 * MINUTE, 20 * SECOND);
    await service.sees('goes', 'gone');
    await service.sees('unseen', 'ready');
    expect(successor.takePods()).toEqual(['goes', 'unseen']);
    expect((await record()).leader.id).not.toBe(leader.id);
  });

  test('a leader that nobody relieves saves its place and resigns before its time is up', async () => {
    const { kubelet, clock, service, invoke, record } = await stack();
    await kubelet.create('builder', status.ready());
    const leader = invoke(15 * MINUTE);
    await expect.poll(() => readiness(service)).toBe(200);

    clock.advance(15 * MINUTE - 10 * SECOND);
    expect(await leader.done).toEqual({ led: true });
    expect(await record()).toEqual({ checkpoint: expect.objectContaining({ epoch: 0 }) });
  });
});
