import { expect, test } from 'vitest';
import { Client } from '../../client/index.ts';
import { lazy } from '../../shared/lib/concurrency.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { spyOnObservations } from '../support/faults/spy.ts';
import { jobsIn } from '../support/jobs.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const OOM = status.failed({ code: 137, reason: 'OOMKilled' });

/** As with the chart's `readOwners: false`. */
const withoutJobs = (cluster) => {
  const refuse = () => Promise.reject(new KubeError('forbidden', 403));
  return {
    ...cluster,
    getJob: refuse,
    list: (scope, ...rest) => (scope.resource === 'jobs' ? refuse() : cluster.list(scope, ...rest)),
  };
};

async function setUp(backend = 'embedded', settings = {}, options = {}) {
  const world = await newWorld(backend, { full: true });
  const service = await world.start(settings, options);
  const client = new Client({ url: service.url });
  const nameOf = (job) => `${world.kubelet.namespace}/${job}`;
  const cli = (...args) => runCli([...args, '--url', service.url]);
  const succeeds = (job, more = {}) =>
    client.waitForJob(nameOf(job), { for: 'succeeded', timeout: '90s', ...more });
  return { ...world, service, client, nameOf, cli, succeeds, jobs: jobsIn(world) };
}

withCluster('Jobs under the real Job controller', () => {
  test('a gang falls with its first member, in one incident', async () => {
    const receiver = await startReceiver();
    const { kubelet, service, client, nameOf, succeeds, jobs } = await setUp('embedded', {
      alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0 }],
    });
    const [first, culprit, last] = await jobs.start('train', {
      parallelism: 3,
      completions: 3,
      backoffLimit: 0,
    });
    expect((await client.waitForJob(nameOf('train'), { timeout: '90s' })).outcome).toBe('met');

    const waiting = succeeds('train');
    await kubelet.set(culprit, OOM);
    const { outcome, job } = await waiting;
    expect(outcome).toBe('doomed');
    expect(job).toMatchObject({ state: 'failed', cause: { kind: 'oom-killed' }, retryable: false });
    expect(job.summary).toContain(culprit);
    expect(job.pods[0].name).toBe(culprit);

    for (const name of [first, last]) {
      const peer = await service.sees(name, { cause: { kind: 'peer-failed', peer: { name: culprit } } });
      expect(peer).toMatchObject({ retryable: false, job: { name: 'train' } });
    }
    await expect
      .poll(async () => (await service.api('GET /v1/incidents')).body.incidents)
      .toMatchObject([{ cause: { kind: 'oom-killed' }, count: 3 }]);
  });

  test('a wait sits through a retry, and the commands say how the Job stands', async () => {
    const { kubelet, service, client, nameOf, cli, jobs } = await setUp();
    const [attempt] = await jobs.start('train', { backoffLimit: 3, ttlSecondsAfterFinished: 0 });
    const waiting = cli('wait', '--job', nameOf('train'), '--for', 'succeeded');
    await kubelet.set(attempt, status.failed());
    await expect
      .poll(() => client.explainJob(nameOf('train')))
      .toMatchObject({ state: 'running', summary: expect.stringContaining(`replace pod ${attempt}`) });
    expect((await cli('explain', '--job', nameOf('train'))).stdout).toMatch(
      /train is running.*exited with code 1/s,
    );

    const retry = (await jobs.pods('train', 2)).find((name) => name !== attempt);
    const ofPod = client.wait(nameOf(retry), { for: 'succeeded' });
    await service.sees(retry, 'starting');
    await kubelet.set(retry, status.succeeded());
    expect(await waiting).toMatchObject({ code: 0, stderr: expect.stringContaining('has succeeded') });
    expect((await ofPod).outcome).toBe('met');

    // Its time to live takes the Job away at once, and a wait that comes late must still hear.
    await expect.poll(jobs.names).toEqual([]);
    expect((await cli('wait', '--job', nameOf('train'), '--for', 'succeeded')).code).toBe(0);
  });

  test('a deadline, a delete and a stuck pod each doom the wait with their own cause', async () => {
    const { kubelet, plane, service, client, nameOf, cli, succeeds, jobs } = await setUp();
    const [late] = await jobs.start('late');
    const ofPod = client.wait(nameOf(late), { for: 'succeeded' });
    await plane.kube('PATCH', `${jobs.path}/late`, { spec: { activeDeadlineSeconds: 1 } });
    expect((await succeeds('late')).job).toMatchObject({
      state: 'failed',
      cause: { kind: 'deadline-exceeded' },
    });
    expect((await ofPod).outcome).toBe('doomed');
    await service.sees(late, { cause: { kind: 'deadline-exceeded' }, retryable: false });

    await jobs.start('unwanted');
    const onProgress = lazy(() => plane.kube('DELETE', `${jobs.path}/unwanted`));
    expect(await succeeds('unwanted', { onProgress })).toMatchObject({
      outcome: 'doomed',
      job: { cause: { kind: 'deleted' } },
    });
    // A namesake is judged by itself.
    await expect.poll(jobs.names).toEqual(['late']);
    await jobs.create('unwanted', { suspend: true });
    expect(await succeeds('unwanted', { timeout: 0 })).toMatchObject({
      outcome: 'timeout',
      job: { state: 'queued' },
    });

    await jobs.create('typo');
    await kubelet.set((await jobs.pods('typo', 1))[0], status.waiting('InvalidImageName'));
    expect(await cli('wait', '--job', nameOf('typo'), '--for', 'succeeded')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/is stuck.*not valid.*Hint: /s),
    });

    await jobs.create('other', {}, { app: 'other' });
    await expect(succeeds('other')).rejects.toMatchObject({ code: 'job-not-in-pool' });
    await expect(client.explainJob(nameOf('never'))).rejects.toMatchObject({ code: 'job-not-found' });
  });

  test('a Job that a sidecar keeps from failing is stuck, and one that has gone answers only for a while', async () => {
    const { kubelet, plane, clock, succeeds, jobs } = await setUp();
    const containers = ['runner', 'proxy'].map((name) => ({ name, image: 'runner:1' }));
    const template = {
      metadata: { labels: { app: 'runner' } },
      spec: { nodeName: kubelet.node, restartPolicy: 'Never', containers },
    };
    await jobs.create('kept', { backoffLimit: 0, template });
    const {
      containerStatuses: [alive],
    } = status.ready({ name: 'proxy' });
    const containerStatuses = [status.container(status.exit({ since: 60 * MINUTE })), alive];
    await kubelet.set((await jobs.pods('kept', 1))[0], { ...status.unready(), containerStatuses });
    expect(await succeeds('kept')).toMatchObject({
      outcome: 'doomed',
      job: { state: 'stuck', cause: { kind: 'exit-error' } },
    });

    await kubelet.set((await jobs.start('done'))[0], status.succeeded());
    expect((await succeeds('done')).outcome).toBe('met');
    await plane.kube('DELETE', `${jobs.path}/done`, { propagationPolicy: 'Background' });
    expect((await succeeds('done', { timeout: 0 })).outcome).toBe('met');
    clock.advance(6 * MINUTE);
    expect(await succeeds('done', { timeout: 0 })).toMatchObject({ outcome: 'timeout', job: null });
  });

  test('a pod that is deleted by hand is the cause of its Job failing, and its peer is not', async () => {
    const { kubelet, service, succeeds, jobs } = await setUp();
    const [deleted, peer] = await jobs.start('train', { parallelism: 2, completions: 2, backoffLimit: 0 });
    await kubelet.delete(deleted, 30);
    const { job } = await succeeds('train');
    expect(job).toMatchObject({ state: 'failed', cause: { kind: 'deleted' }, retryable: true });
    await service.sees(peer, { cause: { kind: 'peer-failed', peer: { name: deleted } }, retryable: true });
    expect((await service.pod(deleted)).cause.kind).toBe('deleted');
  });

  test('a refused pod dooms a Job and a group, raises an incident, and is dropped once a pod appears', async () => {
    const receiver = await startReceiver();
    const sink = (per) => ({ name: per, type: 'webhook', url: receiver.url, per, groupWait: 0, self: false });
    const { kubelet, plane, clock, service, client, nameOf, succeeds, jobs } = await setUp('embedded', {
      pool: { reap: { mode: 'on', stuckAfter: 0 } },
      alerts: [sink('incident'), sink('pod')],
    });
    const enforce = (level) =>
      plane.kube('PATCH', `/api/v1/namespaces/${kubelet.namespace}`, {
        metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } },
      });
    await enforce('restricted');
    await expect
      .poll(() =>
        kubelet
          .create(`probe-${Math.random()}`, undefined, { metadata: { labels: { app: 'probe' } } })
          .catch(({ status }) => status),
      )
      .toBe(403);
    const { metadata } = await jobs.create('train');
    await expect
      .poll(() => client.explainJob(nameOf('train')))
      .toMatchObject({ state: 'queued', cause: { kind: 'not-created' } });

    const missing = {
      name: 'train',
      uid: metadata.uid,
      placeholder: true,
      state: 'stuck',
      selectable: false,
    };
    clock.advance(2 * MINUTE);
    const { job } = await succeeds('train');
    expect(job).toMatchObject({
      state: 'stuck',
      summary: expect.stringContaining('PodSecurity'),
      pods: [missing],
    });
    expect(await client.waitForGroup('runners')).toMatchObject({ outcome: 'doomed', pods: [missing] });
    const listed = async (query) => (await service.api(`GET /v1/pools/runners/pods${query}`)).body.pods;
    expect(await listed('')).toEqual([]);
    expect(await listed('?cause=not-created')).toMatchObject([missing]);
    expect((await service.api('GET /v1/pools?cause=not-created')).body.pools[0].counts).toMatchObject({
      stuck: 1,
      ready: 0,
    });
    expect((await service.api('GET /v1/history')).body.entries).toEqual([]);
    await service.counts({ stuck: 0 });
    const types = () => receiver.events.map(({ type }) => type.replace('dev.podvigil.', ''));
    await expect.poll(types).toEqual(['incident.opened']);

    await enforce('privileged');
    await jobs.pods('train', 1);
    await expect.poll(() => listed('?cause=not-created')).toEqual([]);
    await clock.poll(types, MINUTE).toEqual(['incident.opened', 'incident.resolved']);
  });

  test('without the right to read Jobs, their Events still explain a gang', async () => {
    const { kubelet, service, succeeds, jobs } = await setUp('embedded', {}, { wrapCluster: withoutJobs });
    const [culprit, peer] = await jobs.start('train', { parallelism: 2, completions: 2, backoffLimit: 0 });
    await kubelet.set(culprit, OOM);
    await service.sees(peer, 'terminating');
    await kubelet.set(peer, status.failed({ code: 143 }));
    await kubelet.delete(peer);
    await service.sees(peer, { state: 'gone', cause: { kind: 'peer-failed', peer: { name: culprit } } });
    await expect(succeeds('train')).rejects.toMatchObject({ code: 'jobs-not-readable' });
  });

  test("a Job's counters, and a Job in no pool, cost no observation, and no spec is stored", async () => {
    const spy = spyOnObservations();
    const { kubelet, service, client, jobs } = await setUp('embedded', {}, { wrapBackend: spy.wrapBackend });
    await jobs.create('other', {}, { app: 'other' });
    const names = await jobs.start('train', { parallelism: 3, completions: 3 });
    const group = client.waitForGroup('runners', { for: 'succeeded', count: 3 });
    for (const name of names) await kubelet.set(name, status.succeeded());
    expect((await group).outcome).toBe('met');

    const ofOwners = () => spy.sent.filter(({ type }) => type.startsWith('owner'));
    await expect.poll(() => ofOwners().at(-1).snapshot.conditions).toMatchObject([{ type: 'Complete' }]);
    expect(ofOwners().map(({ owner }) => owner.name)).toEqual(['train', 'train']);
    const stored = JSON.stringify(await service.deps.store.owners.get(ofOwners()[0].owner.id));
    expect(stored).toContain('runner:1');
    expect(stored).not.toContain('hunter2');
  });
});
