import { expect } from 'vitest';
import { DAY, SECOND } from '../../../shared/lib/time.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { cutConnections } from '../postgres.ts';
import { canFillDisk, diskOf } from './disk.ts';
import { compactAway, refuse, TOO_OLD } from './kube-proxy.ts';

/**
 * The faults of the cluster and of podvigil's own processes. Each keeps the workload going while it lasts, and
 * returns only once it has proof that it struck.
 */
export function clusterFaults({ world, proxy, workload, fleet, settled, plan }) {
  const { plane, kubelet } = world;
  const { churn } = workload;
  const since = (mark, matches) => proxy.calls.slice(mark).some(matches);
  const watching = () => expect.poll(() => proxy.isWatching('pods')).toBe(true);
  const watcher = () => fleet.main.deps.store.watcher.get(SINGLETON_ID);
  const status = async () => (await fleet.main.api('GET /v1/status')).body;
  const leader = async () => (await watcher()).leader?.id;
  const version = async () =>
    Number((await plane.kube('GET', `${kubelet.pods}?limit=1`)).metadata.resourceVersion);
  async function killAtWork(process) {
    await churn();
    const working = churn();
    await process.kill('SIGKILL');
    expect(process.child.signalCode).toBe('SIGKILL');
    await working;
    await churn();
  }
  async function outdateWatch(form) {
    await watching();
    const tooOld = await compactAway(proxy, world, form, churn);
    const mark = proxy.calls.length;
    const nextWatch = () => proxy.calls.slice(mark).find(({ watch, path }) => watch && path === kubelet.pods);
    await expect.poll(nextWatch).toBeDefined();
    tooOld.end();
    // A list that was due anyway may have come first, and left no version that is too old.
    if (!tooOld.calls.includes(nextWatch())) return outdateWatch(form);
    const isRelist = ({ list, path }) => list && path === kubelet.pods;
    await expect.poll(() => since(proxy.calls.indexOf(nextWatch()), isRelist)).toBe(true);
  }

  const everywhere = {
    async 'an API server restart'() {
      await churn();
      await watching();
      const mark = proxy.calls.length;
      await plane.restartApiServer();
      await workload.finishDeletes();
      await churn();
      await expect.poll(() => since(mark, ({ watch }) => watch)).toBe(true);
    },
    async 'an etcd restore'() {
      const { epoch } = (await watcher()).checkpoint;
      await churn();
      await plane.snapshot();
      // More writes than a starting API server makes, so that the versions are still behind when it is up.
      for (let i = 0; i < 150; i++)
        await kubelet.patchNode(kubelet.node, { metadata: { annotations: { i: `${i}` } } });
      await churn();
      // A failure that is undone before anyone could see it is owed no alert.
      await settled();
      const before = await version();
      await plane.restore();
      await workload.startOver();
      expect(await version()).toBeLessThan(before);
      await expect.poll(async () => (await watcher()).checkpoint.epoch).toBeGreaterThan(epoch);
      await churn();
    },
    async 'a 410'() {
      for (const form of plan.shuffle(Object.keys(TOO_OLD))) await outdateWatch(form);
    },
    async 'a stalled watch'() {
      const stalled = [];
      await expect.poll(() => stalled.push(...proxy.stall())).toBeGreaterThan(0);
      await churn();
      await expect.poll(() => stalled.every(({ closed }) => closed)).toBe(true);
    },
    async '429s'() {
      const busy = proxy.on(
        () => true,
        (response) => refuse(response, 429, 'Too many requests', { 'retry-after': '1' }),
        10,
      );
      proxy.cut();
      await churn();
      await expect.poll(() => busy.calls).toHaveLength(10);
    },
    // Far enough to make every starting pod stuck. It stays wrong for the rounds that follow.
    async 'clock skew'() {
      fleet.hostClock.aheadMs = plan.shuffle(
        [2 * DAY, -2 * DAY, 90 * SECOND].filter((ms) => ms !== fleet.hostClock.aheadMs),
      )[0];
      await churn();
      await fleet.main.stop();
      await fleet.start();
      await churn();
      await expect
        .poll(async () => (await status()).clockSkewSeconds)
        .toBeCloseTo(fleet.hostClock.aheadMs / SECOND, -1);
    },
    async 'a withdrawn right'() {
      const namespace = plan.shuffle([kubelet.namespace, 'default'])[0];
      const refusal = proxy.on(
        ({ path }) => path.includes(`/namespaces/${namespace}/pods`),
        (response) => refuse(response, 403, 'pods is forbidden'),
      );
      proxy.cut();
      await churn();
      await expect.poll(status).toMatchObject({ caughtUp: true, behind: [{ namespace }] });
      await churn();
      refusal.end();
      await expect.poll(async () => (await status()).behind).toEqual([]);
    },
    async 'a revoked token'() {
      proxy.revokeToken();
      await churn();
      await expect.poll(status).toMatchObject({ caughtUp: false });
      await churn();
      proxy.rotateToken();
    },
    async 'an expired token'() {
      const mark = proxy.calls.length;
      // The file may happen to be read just before the old token would have been sent.
      await expect
        .poll(
          () => {
            if (since(mark, ({ status }) => status === 401)) return true;
            proxy.rotateToken();
            proxy.cut();
          },
          { interval: 500 },
        )
        .toBe(true);
      await churn();
    },
  };

  const alone = {
    async 'kill -9'() {
      await fleet.main.stop();
      await killAtWork(await fleet.spawn());
      await fleet.start();
    },
    ...(canFillDisk && {
      async 'a full disk'() {
        await fleet.main.stop();
        fleet.main = await fleet.spawn();
        const disk = diskOf(fleet.main.child);
        await churn();
        disk.fill();
        await churn();
        await expect.poll(status).toMatchObject({ caughtUp: false, storageFault: expect.any(String) });
        const owed = new Set(workload.failures.keys());
        await churn();
        const unrecorded = [...workload.failures.keys()].filter((uid) => !owed.has(uid));
        await churn();
        expect(await workload.existing()).toEqual(expect.arrayContaining(unrecorded));
        disk.free();
        // The same process has to recover, with no restart to help it.
        await settled();
        expect((await fleet.main.kill('SIGTERM')).code).toBe(0);
        await fleet.start();
      },
    }),
  };

  const shared = {
    async 'kill -9'() {
      await killAtWork(await fleet.spawn());
    },
    async 'a hand-off'() {
      const [old, id] = [fleet.main, await leader()];
      await fleet.start();
      await Promise.all([churn(), old.stop()]);
      await churn();
      await expect.poll(async () => ![id, undefined].includes(await leader())).toBe(true);
    },
    async 'a leader that dies'() {
      await fleet.main.stop();
      const mark = proxy.calls.length;
      const doomed = await fleet.spawn();
      await expect.poll(() => since(mark, ({ watch }) => watch)).toBe(true);
      await fleet.start();
      const id = await leader();
      await killAtWork(doomed);
      await expect.poll(async () => ![id, undefined].includes(await leader())).toBe(true);
    },
  };

  const onPostgres = world.env.PODVIGIL_DATABASE_URL && {
    async 'lost connections to the database'() {
      for (let i = 0; i < 3; i++) await Promise.all([churn(), cutConnections(world.env)]);
    },
  };

  return { ...everywhere, ...(fleet.shared ? shared : alone), ...onPostgres };
}
