import { expect, test } from 'vitest';
import { KubeError } from '../../shared/lib/errors.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { holdableWatches, newWorld, withCluster } from '../support/world.ts';

const reaping = (reap = {}, more = {}) => ({
  pool: { reap: { mode: 'on', failedAfter: 0, ...reap } },
  ...more,
});
const labelled = (labels) => ({ metadata: { labels } });
const reaped = { reap: { decision: 'reaped' } };
const twoContainers = {
  containers: [
    { name: 'work', image: 'runner:1' },
    { name: 'proxy', image: 'proxy:1' },
  ],
};
const sidecarAlive = (name) => ({
  phase: 'Running',
  containerStatuses: [
    status.container(status.exit(), { name }),
    status.container({ running: {} }, { name: 'proxy' }),
  ],
});

/** One row for each rule: the pod, and the words of the reason for which it stays. */
const SURVIVORS = {
  pending: [undefined, {}, 'starting'],
  ready: [status.ready(), {}, 'ready'],
  unready: [status.unready(), {}, 'unready'],
  succeeded: [status.succeeded(), {}, 'succeededAfter'],
  stuck: [status.waiting('InvalidImageName'), {}, 'stuckAfter'],
  disrupted: [status.disrupted(status.ready(), 'EvictionByEvictionAPI'), {}, 'running'],
  'still-running': [
    { ...status.ready(), phase: 'Failed', reason: 'DeadlineExceeded' },
    {},
    'last reported running',
  ],
  kept: [
    status.failed(),
    { metadata: { annotations: { 'podvigil.dev/keep': 'true' } } },
    'podvigil.dev/keep',
  ],
  mirror: [status.failed(), { metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } }, 'mirror'],
  guessed: [sidecarAlive('work'), { spec: twoContainers }, 'guessed'],
  uncounted: [
    status.failed(),
    { metadata: { finalizers: ['batch.kubernetes.io/job-tracking'] } },
    'job-tracking',
  ],
  skypilot: [status.failed(), labelled({ parent: 'skypilot' }), 'SkyPilot'],
  gitlab: [status.failed(), labelled({ 'job.runner.gitlab.com/pod': 'x' }), 'GitLab'],
  jenkins: [status.failed(), labelled({ jenkins: 'slave' }), 'Jenkins'],
  arc: [status.failed(), labelled({ 'actions-ephemeral-runner': 'True' }), 'ARC'],
  argo: [
    status.failed(),
    labelled({ 'workflows.argoproj.io/workflow': 'w', 'workflows.argoproj.io/completed': 'false' }),
    'Argo',
  ],
  airflow: [status.failed(), labelled({ kubernetes_executor: 'True' }), 'Airflow executor'],
  tekton: [status.failed({ since: 86_400_000 }), labelled({ 'tekton.dev/taskRun': 't' }), 'Tekton'],
  'spark-driver': [
    status.failed({ since: 86_400_000 }),
    labelled({ 'spark-role': 'driver' }),
    'Spark driver',
  ],
};
const DEAD = {
  plain: [status.failed(), {}],
  'dead-main': [
    sidecarAlive('runner'),
    { spec: { containers: [{ name: 'runner', image: 'runner:1' }, twoContainers.containers[1]] } },
  ],
  'argo-done': [
    status.failed(),
    labelled({ 'workflows.argoproj.io/workflow': 'w', 'workflows.argoproj.io/completed': 'true' }),
  ],
  'airflow-done': [status.failed(), labelled({ kubernetes_pod_operator: 'True', already_checked: 'True' })],
  'old-gitlab': [status.failed({ since: 3_600_000 }), labelled({ 'job.runner.gitlab.com/pod': 'x' })],
  held: [status.failed(), { metadata: { finalizers: ['example.com/hold'] } }],
};

withCluster('reaping', () => {
  test('every pod that must survive does, and the dead beside them go; the default mode deletes nothing', async () => {
    const { kubelet, start } = await newWorld();
    const all = Object.entries({
      ...SURVIVORS,
      ...DEAD,
      stranger: [status.failed(), labelled({ app: 'web' })],
    });
    await Promise.all(all.map(([name, [state, shape]]) => kubelet.create(name, state, shape)));
    await kubelet.create('terminating', status.ready());
    await kubelet.delete('terminating', 900);
    const touched = async () => {
      const pods = await Promise.all(all.map(async ([name]) => [name, await kubelet.get(name)]));
      return pods.filter(([, pod]) => !pod || pod.metadata.deletionTimestamp).map(([name]) => name);
    };

    const dryRun = await start({ pool: { reap: { failedAfter: 0 } } });
    for (const name of Object.keys(DEAD)) await dryRun.sees(name, { reap: { decision: 'would-reap' } });
    const plan = await runCli(['reap', '--plan', '--url', dryRun.url]);
    expect(plan.stdout).toMatch(/\/plain +failed +would-reap/);
    expect(plan.stdout).toMatch(/\/kept +failed +keep +.*podvigil.dev\/keep/);
    await dryRun.stop();
    expect(await touched()).toEqual([]);

    const service = await start(reaping());
    for (const name of Object.keys(DEAD)) await service.sees(name, reaped);
    for (const [name, [, , reason]] of Object.entries(SURVIVORS))
      await service.sees(name, { reap: { decision: 'keep', reason: expect.stringContaining(reason) } });
    expect(await touched()).toEqual(Object.keys(DEAD));
    expect((await kubelet.get('terminating')).metadata.deletionGracePeriodSeconds).toBe(900);
    expect((await kubelet.get('held')).metadata.finalizers).toEqual(['example.com/hold']);
    await service.sees('held', { reap: { reason: expect.stringContaining('example.com/hold') } });
  });

  test('the delay counts from the failure, and the log is saved long before it ends', async () => {
    const { kubelet, clock, start } = await newWorld();
    // There is no kubelet to serve a log, so the real request fails for every pod but this one.
    const wrapCluster = (cluster) => ({
      ...cluster,
      readLog: async (pod, options) =>
        pod.name === 'recent' ? 'one\ntwo\n\u001b[31mthree\n' : cluster.readLog(pod, options),
    });
    const service = await start(
      { pool: { logTail: 2, reap: { mode: 'on', failedAfter: '1h' } } },
      { wrapCluster },
    );
    await kubelet.create('recent', status.failed());
    await kubelet.create('nearly', status.failed({ since: 50 * MINUTE }));
    await service.sees('nearly', { reap: { decision: 'keep' } });
    clock.advance(10 * MINUTE);

    await service.sees('nearly', { state: 'gone', logTail: null, ...reaped });
    const recent = await service.sees('recent', { logTail: 'two\nthree\n', reap: { decision: 'keep' } });
    expect(Date.parse(recent.reap.dueAt) - Date.parse(recent.since)).toBe(3_600_000);
  });

  test.each([
    [
      'a healthy namesake',
      async (kubelet) => (await kubelet.delete('runner')) && kubelet.create('runner', status.ready()),
      'ready',
    ],
    [
      'a keep annotation',
      (kubelet) => kubelet.patch('runner', { metadata: { annotations: { 'podvigil.dev/keep': 'true' } } }),
      'failed',
    ],
  ])('%s that lands between the decision and the delete wins', async (_, interfere, state) => {
    const { kubelet, start } = await newWorld();
    const refusals = [];
    const deletePod =
      (cluster) =>
      async (...args) => {
        await interfere(kubelet);
        await cluster
          .deletePod(...args)
          .catch((error) => refusals.push(error.status) && Promise.reject(error));
      };
    const service = await start(reaping(), {
      wrapCluster: (cluster) => ({ ...cluster, deletePod: deletePod(cluster) }),
    });
    await kubelet.create('runner', status.failed());

    await expect.poll(() => refusals).toEqual([409]);
    await service.sees('runner', { state, reap: { decision: 'keep' } });
    await service.stop();
    expect((await kubelet.get('runner')).metadata.deletionTimestamp).toBeUndefined();
    expect(await kubelet.events()).toEqual([]);
  });

  test.each([
    ['before', 'embedded'],
    ['after', 'aws'],
  ])(
    'repeated messages and a crash %s the delete give one reap and one record (%s)',
    async (when, backend) => {
      const [{ kubelet, start }, receiver] = await Promise.all([newWorld(backend), startReceiver()]);
      const settings = reaping(
        {},
        { alerts: [{ name: 'hook', type: 'webhook', url: receiver.url, per: 'pod' }] },
      );
      // From the crash on, the first service can write nothing and delete nothing.
      const crash = { happened: false };
      const first = await start(settings, {
        wrapCluster: (cluster) => ({
          ...cluster,
          async deletePod(...args) {
            const repeated = crash.happened;
            crash.happened = true;
            if (when === 'after' && !repeated) await cluster.deletePod(...args);
            throw new Error('crash');
          },
        }),
        wrapBackend(backend) {
          const put = backend.table.put.bind(backend.table);
          backend.table.put = (item) =>
            crash.happened && !item.pk.includes('#watcher#') ? Promise.reject(new Error('crash')) : put(item);
          backend.queues.observations.flush = async () => !crash.happened;
          return backend;
        },
      });
      const { metadata } = await kubelet.create('runner', status.failed());
      await expect.poll(() => crash.happened).toBe(true);
      await first.stop();

      const second = await start(settings);
      await times(5, () => second.deps.queues.reap.send([{ type: 'reap', id: metadata.uid }]));
      const pod = await second.sees('runner', { state: 'gone', cause: { kind: 'exit-error' }, ...reaped });
      await expect.poll(() => receiver.ofType('pod.reaped').length).toBeGreaterThan(0);
      expect(new Set(receiver.ofType('pod.reaped').map(({ id }) => id)).size).toBe(1);
      expect(pod.history.filter(({ summary }) => summary.includes('Reaped'))).toHaveLength(1);
      expect((await second.api('GET /v1/history?event=reaped')).body.entries).toHaveLength(1);
      expect(await kubelet.events()).toMatchObject([
        { reason: 'Reaped', involvedObject: { uid: metadata.uid } },
      ]);
    },
  );

  test("a delete whose answer was lost is podvigil's, and one that someone else got to first is not", async () => {
    const { kubelet, clock, start } = await newWorld();
    const watches = holdableWatches();
    const refusals = [];
    const wrapCluster = (cluster) => ({
      ...watches.wrapCluster(cluster),
      getPod: (...args) => (refusals.length > 0 ? Promise.reject(refusals.pop()) : cluster.getPod(...args)),
      async deletePod(pod, ...rest) {
        if (pod.name === 'theirs')
          return kubelet.delete('theirs').then(() => cluster.deletePod(pod, ...rest));
        watches.hold();
        await cluster.deletePod(pod, ...rest);
        refusals.push(new KubeError('slow down', 429));
        throw new KubeError('timed out', 504);
      },
    });
    const service = await start(reaping(), { wrapCluster });
    await kubelet.create('theirs', status.failed());
    await service.sees('theirs', { state: 'gone', reap: { decision: 'keep' } });
    await kubelet.create('ours', status.failed());
    await clock.poll(() => service.pod('ours')).toMatchObject(reaped);
    expect((await kubelet.events()).map(({ involvedObject }) => involvedObject.name)).toEqual(['ours']);
  });

  test('what another reaper records while the log is being read is obeyed', async () => {
    const { kubelet, start } = await newWorld();
    const delayed = { until: Date.now() + 3_600_000, reason: 'The API server asked for a pause.' };
    const readLog = async ({ uid }) => {
      await service.deps.store.pods.update(uid, (pod) => ({ ...pod, reap: { ...pod.reap, delayed } }));
      return '';
    };
    const service = await start(reaping(), { wrapCluster: (cluster) => ({ ...cluster, readLog }) });
    const { metadata } = await kubelet.create('runner', status.failed());

    await expect
      .poll(() => service.deps.store.pods.get(metadata.uid))
      .toMatchObject({ log: 'done', reap: { delayed } });
    expect((await kubelet.get('runner')).metadata.deletionTimestamp).toBeUndefined();
  });

  test('a 403 names the missing right', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start(reaping(), {
      wrapCluster: (cluster) => ({
        ...cluster,
        deletePod: () => Promise.reject(new KubeError('forbidden', 403)),
      }),
    });
    await kubelet.create('runner', status.failed());
    await service.sees('runner', {
      reap: {
        decision: 'due',
        reason: expect.stringContaining(`delete on pods in namespace ${kubelet.namespace}`),
      },
    });
  });

  test('force frees a pod whose node is gone or out of service, never one that is only unreachable', async () => {
    const { kubelet, start } = await newWorld();
    const nodes = {
      gone: await kubelet.addNode(),
      off: await kubelet.addNode(),
      unreachable: await kubelet.addNode(),
    };
    for (const [name, node] of Object.entries(nodes)) {
      await kubelet.create(name, status.ready(), { node });
      await kubelet.delete(name, 30);
      await kubelet.setNodeReady(node, 'Unknown', 3_600_000);
    }
    await kubelet.deleteNode(nodes.gone);
    await kubelet.patchNode(nodes.off, {
      spec: { taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }] },
    });
    const noBreaker = { reaper: { pauseAboveNotReadyNodes: '100%' } };

    const cautious = await start(reaping({}, noBreaker));
    await cautious.sees('gone', {
      state: 'lost',
      reap: { decision: 'keep', reason: expect.stringContaining('force') },
    });
    await cautious.stop();
    const service = await start(reaping({ force: true }, noBreaker));
    await expect.poll(kubelet.names).toEqual(['unreachable']);
    await service.sees('unreachable', { state: 'lost', reap: { decision: 'keep' } });
  });

  test('the breaker and the brake each pause reaping; one node of three does not', async () => {
    const [{ kubelet, clock, start }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const [second, third] = await times(2, () => kubelet.addNode());
    const settings = reaping(
      {},
      {
        alerts: [
          { name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0, causes: ['evicted'], self: true },
        ],
      },
    );
    const service = await start(settings, {
      wrapCluster: (cluster) => ({ ...cluster, readLog: async () => 'the last words' }),
    });
    const reaper = async () => (await service.api('GET /v1/status')).body;
    const paused = (words) => ({
      state: 'failed',
      reap: { decision: 'due', reason: expect.stringContaining(words) },
    });

    await kubelet.setNodeReady(second, 'Unknown');
    await expect.poll(reaper).toMatchObject({ nodes: { total: 3, notReady: 1 }, reaper: { paused: false } });
    await kubelet.setNodeReady(third, 'False');
    await expect.poll(reaper).toMatchObject({ reaper: { paused: true } });
    await kubelet.create('first', status.failed());
    // A pause holds back the delete, and not the saving of the log.
    await service.sees('first', { logTail: 'the last words' });
    await clock
      .poll(() => receiver.ofType('incident.opened'))
      .toMatchObject([{ data: { cause: { reason: 'ReapingPaused' } } }]);
    await service.sees('first', paused('2 of 3 nodes'));
    expect((await service.api('GET /metrics')).body).toContain('podvigil_reaper_paused 1');
    await kubelet.setNodeReady(third, 'True');
    await clock.poll(() => service.pod('first')).toMatchObject(reaped);
    await clock.poll(() => receiver.ofType('incident.resolved')).toHaveLength(1);

    expect((await runCli(['reap', 'pause', '--pool', 'runners', '--url', service.url])).stdout).toContain(
      'paused for pool runners',
    );
    await service.stop();
    await kubelet.create('second', status.failed());
    const restarted = await start(settings);
    await clock.poll(() => receiver.ofType('incident.opened')).toHaveLength(2);
    await restarted.sees('second', paused('operator'));
    await runCli(['reap', 'resume', '--url', restarted.url]);
    await clock.poll(() => restarted.pod('second')).toMatchObject(reaped);
  });
});
