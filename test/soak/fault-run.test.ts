import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { hasCluster } from '../support/control-plane.ts';
import { awsFaults } from '../support/faults/aws-faults.ts';
import { clusterFaults } from '../support/faults/cluster-faults.ts';
import { deck, dice } from '../support/faults/dice.ts';
import { embeddedFaults } from '../support/faults/embedded-faults.ts';
import { startKubeProxy } from '../support/faults/kube-proxy.ts';
import { readiness } from '../support/faults/spy.ts';
import { describe, startWorkload } from '../support/faults/workload.ts';
import { startReceiver } from '../support/receiver.ts';
import { onBothBackends } from '../support/world.ts';

/**
 * Each round sets one fault of the cluster or the process against one of the table or the queues. The seed fixes
 * their order and the workload, but not the timing. scripts/fault-run.mjs runs more rounds.
 */
const SEED = Number(process.env.PODVIGIL_FAULT_SEED ?? 1);
const ROUNDS = Number(process.env.PODVIGIL_FAULT_ROUNDS ?? 0);

const STORE_FAULTS = ['repeated messages', 'reordered messages', 'throttled writes', 'partly failed batches'];
/** Some damage is mended only by the list that follows a minute after a gap. */
const SETTLES = { timeout: 2 * MINUTE, interval: 250 };

if (ROUNDS && !hasCluster) throw new Error('the fault run needs etcd and kube-apiserver');

onBothBackends('the fault run', (newWorld, backend) => {
  const timeout = 8 * MINUTE + ROUNDS * 30 * SECOND;

  test(`seed ${SEED}: the table equals the cluster, no live pod is deleted, no alert is lost`, {
    timeout,
  }, async () => {
    const world = await newWorld();
    const [plan, luck] = [dice(SEED), dice(SEED + 1)];
    const fired = {};
    const count = (name) => {
      fired[name] = (fired[name] ?? 0) + 1;
      return true;
    };
    let armed = '';
    const strikes = (name, odds) => armed === name && luck.chance(odds) && count(name);

    const store = backend === 'aws' ? await awsFaults(world, strikes, luck) : embeddedFaults(strikes, luck);
    const proxy = await startKubeProxy(world);
    const receiver = await startReceiver();
    const workload = await startWorkload(world, dice(SEED + 2));
    const settings = {
      pool: { logTail: 0, startTimeout: '24h', reap: { mode: 'on', failedAfter: '0' } },
      reaper: { maxPerMinute: 10_000 },
      alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, per: 'pod', self: false }],
    };
    const fleet = {
      shared: backend === 'aws',
      main: undefined,
      spawn: () => world.spawn(settings, { kubeconfig: proxy.kubeconfig }),
      async start() {
        fleet.main = await world.start(settings, {
          ...proxy.via(2),
          wrapBackend: store.wrapBackend,
          waits: false,
        });
      },
    };

    const listing = async () =>
      (await fleet.main.api('GET /v1/pools/runners/pods?limit=1000')).body.pods?.map(describe).sort();
    const heard = (type, uid) =>
      new Set(receiver.ofType(`pod.${type}`).flatMap(({ id, data }) => (data.uid === uid ? id : []))).size;
    const unheard = () =>
      [...workload.failures]
        .filter(([uid, times]) => heard('failed', uid) < times || heard('reaped', uid) === 0)
        .map(([uid]) => `${uid}: failed ${heard('failed', uid)}, reaped ${heard('reaped', uid)}`);
    async function settled() {
      // Every failed pod has been reaped, and every other is still there.
      await expect.poll(workload.existing, SETTLES).toEqual(workload.living());
      await expect.poll(listing, SETTLES).toEqual(await workload.pool());
      await expect.poll(unheard, SETTLES).toEqual([]);
      await expect.poll(() => readiness(fleet.main), SETTLES).toBe(200);
    }

    const faults = clusterFaults({ world, proxy, workload, fleet, settled, plan });
    const storeFaults = [...STORE_FAULTS, ...store.names];
    const [majors, minors] = [deck(Object.keys(faults), plan), deck(storeFaults, plan)];
    await fleet.start();
    await settled();
    await store.poison();

    for (let round = 1; round <= Math.max(ROUNDS, Object.keys(faults).length); round++) {
      const [major, minor] = [majors.next().value, minors.next().value];
      if (ROUNDS) console.log(`${backend}, round ${round}: ${major}, with ${minor}`);
      try {
        const before = fired[minor] ?? 0;
        armed = minor;
        await faults[major]();
        count(major);
        const hasStruck = async () => fired[minor] > before || workload.churn();
        await expect.poll(hasStruck, { interval: SECOND }).toBe(true);
        armed = '';
        await settled();
      } catch (error) {
        error.message = `seed ${SEED}, round ${round} (${major}, with ${minor}): ${error.message}`;
        throw error;
      }
    }

    if (ROUNDS) console.log(backend, { failures: workload.failures.size, fired });
    expect(Object.keys(fired).sort()).toEqual([...Object.keys(faults), ...storeFaults].sort());
    const deletes = proxy.calls.filter(({ method, body }) => method === 'DELETE' && body);
    const deleted = new Set(deletes.map(({ body }) => JSON.parse(body).preconditions.uid));
    expect(deleted).toEqual(new Set(workload.failures.keys()));
    const isFalseAlarm = ({ type, data }) =>
      /\.(stuck|lost)$/.test(type) || (/\.(failed|reaped)$/.test(type) && !workload.failures.has(data.uid));
    expect(receiver.events.filter(isFalseAlarm)).toEqual([]);

    // The poison is set aside, and nothing else with it.
    if (backend === 'aws') await expect.poll(store.deadLetters, SETTLES).toBe(1);
    else {
      const mark = fleet.main.lines.length;
      await store.poison();
      await workload.churn();
      await expect.poll(() => fleet.main.lines.slice(mark).join(), SETTLES).toContain('gave up on a task');
      await settled();
    }
  });
});
