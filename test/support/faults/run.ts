import { expect } from 'vitest';
import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { skewedClock, skewedEnv } from '../clock.ts';
import { startReceiver } from '../receiver.ts';
import { newWorld } from '../world.ts';
import { awsFaults, POISON } from './aws-faults.ts';
import { startCiJobs } from './ci-jobs.ts';
import { clusterFaults } from './cluster-faults.ts';
import { deck, dice } from './dice.ts';
import { embeddedFaults } from './embedded-faults.ts';
import { startKubeProxy } from './kube-proxy.ts';
import { readiness } from './spy.ts';
import { describe, startWorkload } from './workload.ts';

const STORE_FAULTS = ['repeated messages', 'reordered messages', 'throttled writes', 'partly failed batches'];
/** Some damage is mended only by the list that follows a minute after a gap. */
const soon = (read) => expect.poll(read, { timeout: 2 * MINUTE, interval: 250 });

/**
 * Each round sets one fault of the cluster or the process against one of the table or the queues. Afterwards the
 * table must equal the cluster, with no live pod deleted and no alert lost. The seed fixes the order of the faults
 * and the workload, but not the timing. With no `rounds`, every fault has its turn.
 */
export async function faultRun(backend, { seed, rounds, withReruns = false }) {
  const world = await newWorld(backend);
  const [plan, luck] = [dice(seed), dice(seed + 1)];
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
  const workload = await startWorkload(world, dice(seed + 2));
  const jobs = withReruns ? await startCiJobs(world, dice(seed + 3)) : undefined;
  const runners = {
    namespace: [world.kubelet.namespace, 'default'],
    selector: 'app=runner',
    container: 'runner',
    logTail: 0,
    startTimeout: '24h',
    reap: { mode: 'on', failedAfter: '0' },
  };
  const settings = {
    pools: { runners, ...(jobs && { jobs: jobs.pool }) },
    ci: jobs?.ci,
    reaper: { maxPerMinute: 10_000 },
    alerts: [
      { name: 'ops', type: 'webhook', url: receiver.url, per: 'pod', pools: ['runners'], self: false },
    ],
  };
  const fleet = {
    shared: backend !== 'embedded',
    main: undefined,
    hostClock: skewedClock(),
    spawn: () =>
      world.spawn(settings, { kubeconfig: proxy.kubeconfig, variables: skewedEnv(fleet.hostClock.aheadMs) }),
    async start() {
      fleet.main = await world.start(settings, {
        ...proxy.via(2),
        wrapBackend: store.wrapBackend,
        waits: false,
        hostClock: fleet.hostClock,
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
    await soon(workload.existing).toEqual(workload.living());
    await soon(listing).toEqual(await workload.pool());
    await soon(unheard).toEqual([]);
    await soon(() => readiness(fleet.main)).toBe(200);
  }

  const faults = clusterFaults({ world, proxy, workload, fleet, settled, plan });
  const storeFaults = [...STORE_FAULTS, ...store.names];
  const [majors, minors] = [deck(Object.keys(faults), plan), deck(storeFaults, plan)];
  await fleet.start();
  await settled();
  await store.poison();

  const drawn = new Set();
  for (let round = 1; round <= (rounds ?? Object.keys(faults).length); round++) {
    const [major, minor] = [majors.next().value, minors.next().value];
    drawn.add(major).add(minor);
    try {
      const before = fired[minor] ?? 0;
      armed = minor;
      await jobs?.loseTwo(round);
      await faults[major]();
      await jobs?.stopAll();
      count(major);
      const hasStruck = async () => fired[minor] > before || workload.churn();
      await expect.poll(hasStruck, { interval: SECOND }).toBe(true);
      armed = '';
      await settled();
    } catch (error) {
      error.message = `seed ${seed}, round ${round} (${major}, with ${minor}): ${error.message}`;
      throw error;
    }
  }

  await jobs?.check(soon);
  expect(Object.keys(fired).sort()).toEqual([...drawn].sort());
  const deletes = proxy.calls.filter(({ method, body }) => method === 'DELETE' && body);
  const deleted = new Set(deletes.map(({ body }) => JSON.parse(body).preconditions.uid));
  expect(deleted).toEqual(new Set(workload.failures.keys()));
  const isFalseAlarm = ({ type, data }) =>
    /\.(stuck|lost)$/.test(type) || (/\.(failed|reaped)$/.test(type) && !workload.failures.has(data.uid));
  expect(receiver.events.filter(isFalseAlarm)).toEqual([]);

  // The poison is set aside, and nothing else with it.
  if (backend === 'aws') await soon(store.deadLetters).toEqual([POISON]);
  else {
    const mark = fleet.main.lines.length;
    await store.poison();
    await workload.churn();
    await soon(() => fleet.main.lines.slice(mark).join()).toContain('gave up on a task');
    await settled();
  }
}
