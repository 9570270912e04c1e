import { expect, test } from 'vitest';
import { withNotifications } from '../../shared/domain/pod/notifications.ts';
import { toCause } from '../../shared/domain/verdict/outcome.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const sink = ({ url }, more = {}) => ({ name: 'ops', type: 'webhook', url, self: false, ...more });
const ofJob = (name, labels = {}) => ({
  metadata: { labels, ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name, uid: `uid-${name}` }] },
});
const routed = ({ deps }) => deps.queues.observations.flush().then(() => deps.queues.alerts.flush());
const distinct = ({ events }) => [...new Map(events.map((event) => [event.id, event])).values()];
const opened = (receiver) =>
  distinct(receiver).flatMap(({ type, data }) => (type.endsWith('.opened') ? data : []));

withCluster('alerts about jobs', () => {
  test("each team's sink gets its own part of one lost node, however small", async () => {
    const [{ kubelet, clock, start }, all, ml, prod] = await Promise.all([
      newWorld(),
      ...[0, 1, 2].map(() => startReceiver()),
    ]);
    await kubelet.create('train-0', status.ready(), ofJob('train', { team: 'ml', id: '812' }));
    await times(22, (i) =>
      kubelet.create(
        `web-${i}`,
        status.ready(),
        ofJob(`web-${i}`, { team: 'web', tier: i < 2 ? 'prod' : 'dev' }),
      ),
    );
    const service = await start({
      pool: { team: '{labels.team}', job: { url: 'https://ci.example.com/jobs/{labels.id}' } },
      alerts: [
        sink(all),
        sink(ml, { name: 'ml', teams: ['ml'] }),
        sink(prod, { name: 'prod', selector: 'tier=prod' }),
      ],
    });
    await service.counts({ ready: 23 });
    clock.stop();
    await kubelet.deleteNode(kubelet.node);
    await service.counts({ lost: 23 });
    await routed(service);

    await clock
      .poll(() => [all, ml, prod].flatMap((each) => opened(each).sort((a, b) => a.count - b.count)))
      .toMatchObject([
        { count: 1, team: 'ml' },
        { count: 22, job: null, team: 'web' },
        { count: 1, job: { name: 'train', url: 'https://ci.example.com/jobs/812' }, team: 'ml' },
        { count: 2, job: null, team: 'web' },
      ]);
  });

  test("unrelated pods are not all given one pod's exit code, or called alive", async () => {
    const [{ kubelet, clock, start }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const service = await start({ alerts: [sink(receiver)] });
    clock.stop();
    await times(7, (i) => kubelet.create(`dead-${i}`, status.failed({ code: i + 1 })));
    const crashed = { ...status.unready(), containerStatuses: [status.container(status.exit({ code: 9 }))] };
    await times(2, (i) => kubelet.create(`crashed-${i}`, crashed, { spec: { restartPolicy: 'Always' } }));
    await service.counts({ failed: 7, unready: 2 });
    await routed(service);

    await clock.poll(() => opened(receiver)).toMatchObject([{ count: 9 }]);
    const [{ cause, summary, hint }] = opened(receiver);
    expect(cause).toMatchObject({ kind: 'exit-error', container: 'runner', exitCode: null });
    expect(summary).toMatch(/^9 pods had a container exit/);
    expect(`${summary} ${hint}`).not.toMatch(/code \d|unready|dead-|crashed-/);
  });

  test('a cause that comes after the pod has gone raises its alert, once', async () => {
    const [{ kubelet, clock, start }, ...receivers] = await Promise.all([
      newWorld(),
      ...[0, 1, 2].map(() => startReceiver()),
    ]);
    const service = await start({
      alerts: [
        sink(receivers[0]),
        sink(receivers[1], { name: 'pods', per: 'pod' }),
        sink(receivers[2], { name: 'every', per: 'pod', states: ['gone'], causes: ['deleted', 'preempted'] }),
      ],
    });
    const told = () =>
      receivers.map((each) =>
        distinct(each).map(({ type, data }) => `${type.split('.').at(-1)} ${data.cause.kind}`),
      );
    const pod = await kubelet.create('runner', status.ready());
    await service.sees('runner', 'ready');
    await kubelet.delete('runner');
    await expect.poll(told).toEqual([[], [], ['gone deleted']]);

    for (const _ of [1, 2]) await kubelet.emit(pod, 'Preempted', 'Preempted by a pod on node worker-1');
    await service.sees('runner', { state: 'gone', cause: { kind: 'preempted' } });
    await clock
      .poll(told, 10 * SECOND)
      .toEqual([
        ['opened preempted', 'resolved preempted'],
        ['gone preempted'],
        ['gone deleted', 'gone preempted'],
      ]);
  });

  const JOBSET = { 'jobset.sigs.k8s.io/jobset-uid': 'u', 'jobset.sigs.k8s.io/jobset-name': 'gang' };
  test.each([
    ['oom-killed', status.failed({ code: 137, reason: 'OOMKilled' }), /^JobSet .*\/gang$/],
    ['rejected', { phase: 'Failed', reason: 'OutOfcpu' }, /^node /],
  ])(
    "pods that a peer's failure stopped join its incident, and leave its words alone (%s)",
    async (kind, end, scope) => {
      const [{ kubelet, clock, start }, receiver] = await Promise.all([newWorld(), startReceiver()]);
      const service = await start({ alerts: [sink(receiver, { causes: [kind] })] });
      const { store, queues, config } = service.deps;
      clock.stop();
      await kubelet.create('leader', end, ofJob('leader', JOBSET));
      const leader = await service.sees('leader', { cause: { kind } });
      const node = await kubelet.addNode();
      for (const name of ['worker-0', 'worker-1']) {
        await kubelet.create(name, status.ready(), { ...ofJob('workers', JOBSET), node });
        await kubelet.delete(name);
        const { uid } = await service.sees(name, { state: 'gone', cause: { kind: 'deleted' } });
        const cause = {
          ...toCause({ kind: 'peer-failed' }),
          peer: { name: 'leader', uid: leader.uid, kind },
        };
        await store.pods.update(uid, (record) => {
          const verdict = { ...record.verdict, cause, summary: 'Its peer failed.' };
          return withNotifications(
            record,
            record.verdict,
            verdict,
            record.reap.decision,
            config,
            clock.now(),
          );
        });
        await queues.alerts.send([{ type: 'notifications', id: uid }]);
      }
      await routed(service);

      const { cause, summary, hint, job } = leader;
      await clock
        .poll(() => opened(receiver))
        .toMatchObject([
          { count: 3, peers: 2, cause, summary, hint, job, scope: expect.stringMatching(scope) },
        ]);
      expect(opened(receiver)[0].pods[0].name).toBe('leader');
    },
  );
});
