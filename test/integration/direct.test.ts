import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../../shared/adapters/kubernetes/http.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { runCli, startCli, temporaryFolder } from '../support/cli.ts';
import { kubeconfigOf } from '../support/deploy.ts';
import { jobsIn } from '../support/jobs.ts';
import { ago, status } from '../support/kubelet.ts';
import { ROOT } from '../support/tools.ts';
import { newWorld, withCluster } from '../support/world.ts';

const OOM = status.failed({ code: 137, reason: 'OOMKilled' });
const ownedBy = ({ metadata: { name, uid } }) => ({
  metadata: {
    labels: { 'job-name': name },
    ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name, uid, controller: true }],
  },
});

const giveUp = ({ plane, kubelet }, name) =>
  plane.kube('PATCH', `/apis/batch/v1/namespaces/${kubelet.namespace}/jobs/${name}/status`, {
    status: {
      startTime: ago(),
      conditions: [status.condition('FailureTarget', 'True', { reason: 'BackoffLimitExceeded' })],
    },
  });

/** The plugin of a user who may read one namespace, but no node and no log. A proxy notes what it asks for. */
async function asReader(
  { plane, kubelet: { namespace } },
  verbs = ['get', 'list', 'watch'],
  resources = ['pods', 'events', 'jobs'],
) {
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  const metadata = { name: 'reader' };
  await plane.kube('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata });
  const rules = [{ apiGroups: ['', 'batch'], resources, verbs }];
  await plane.kube('POST', `${rbac}/roles`, { metadata, rules });
  await plane.kube('POST', `${rbac}/rolebindings`, {
    metadata,
    roleRef: { kind: 'Role', ...metadata },
    subjects: [{ kind: 'ServiceAccount', namespace, ...metadata }],
  });
  const { connect } = findCluster({ kubeconfig: await kubeconfigOf(plane, namespace, 'reader') }, {});
  const requests = [];
  const proxy = createServer(async ({ method, url }, response) => {
    requests.push(`${method} ${decodeURIComponent(url)}`);
    const { pathname, searchParams } = new URL(url, 'http://proxy');
    const closed = new AbortController();
    response.on('close', () => closed.abort());
    try {
      const call = { path: pathname, query: Object.fromEntries(searchParams), timeoutMs: 60_000 };
      const answer = await open(connect, { ...call, signal: closed.signal });
      response.flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    } catch (error) {
      response.writeHead(error.status ?? 502).end(JSON.stringify({ kind: 'Status', message: error.message }));
    }
  });
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => proxy.close().closeAllConnections());

  const KUBECONFIG = join(temporaryFolder(), 'config');
  writeFileSync(
    KUBECONFIG,
    JSON.stringify({
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
      clusters: [{ name: 'test', cluster: { server: `http://127.0.0.1:${proxy.address().port}` } }],
      users: [{ name: 'test', user: {} }],
    }),
  );
  const home = temporaryFolder();
  const env = { KUBECONFIG, HOME: home, TMPDIR: home, XDG_STATE_HOME: home };
  const command = [process.execPath, join(ROOT, 'dist/kubectl-podvigil.js')];
  const start = (line) => startCli(line.split(' '), { env, cwd: home, command });
  const run = (line) => start(line).done;
  const json = async (line) => {
    const { code, stdout, stderr } = await run(`${line} -o json`);
    return { code, stderr, ...JSON.parse(stdout || '{}') };
  };
  /** The requests that write, or that are about anything but these names. */
  const strays = (...names) =>
    requests.filter(
      (line) =>
        !/^GET \/(version|apis)\??$/.test(line) &&
        !new RegExp(`^GET .*[=/](${names.join('|')})($|[&?/])`).test(line),
    );
  return { start, run, json, requests, strays, home };
}

withCluster('with no service', () => {
  test('a pod gets the verdict that the service gives, and nothing else is read or written', async () => {
    const world = await newWorld();
    const { kubelet } = world;
    const { json, strays, requests, home } = await asReader(world);
    const service = await world.start({ pool: { container: undefined } });
    await kubelet.emit(await kubelet.create('bystander', status.failed()), 'Evicted', 'Not this one.');
    const pod = await kubelet.create('runner', status.waiting());
    await kubelet.emit(pod, 'FailedMount', 'MountVolume.SetUp failed for volume "a" : secret "b" not found');
    const { state, cause, summary } = await service.sees('runner', { cause: { kind: 'volume' } });

    expect(await json('explain pod/runner')).toMatchObject({ code: 0, stderr: '', state, cause, summary });
    expect(requests.length).toBeGreaterThan(3);
    expect(strays('runner', kubelet.node)).toEqual([]);
    expect(readdirSync(home)).toEqual([]);
  });

  test('a wait for a Job follows a pod that comes later, and fails with its cause', async () => {
    const world = await newWorld();
    const { kubelet } = world;
    const { start, strays, requests } = await asReader(world);
    const jobs = jobsIn(world);
    const job = await jobs.create('train');
    await kubelet.create('bystander', status.failed());
    const waiting = start(`-n ${kubelet.namespace} wait job/train --for succeeded -o json`);
    await expect.poll(() => requests.some((line) => /jobs\?.*watch/.test(line))).toBe(true);

    const pod = await kubelet.create('train-a', status.waiting(), ownedBy(job));
    await kubelet.emit(pod, 'FailedMount', 'MountVolume.SetUp failed for volume "a" : secret "b" not found');
    await expect.poll(() => waiting.stderr, { timeout: 10_000 }).toMatch(/train-a.*[Ss]ecret/);
    await kubelet.set('train-a', OOM);
    await giveUp(world, 'train');

    const { code, stdout } = await waiting.done;
    expect(code).toBe(1);
    expect(JSON.parse(stdout).job).toMatchObject({ state: 'failed', cause: { kind: 'oom-killed' } });
    expect(strays('train', 'train-a', kubelet.node)).toEqual([]);
  });

  test('a pod that has gone is explained from the Event that podvigil left on it, or on its owner', async () => {
    const world = await newWorld();
    const { kubelet, clock } = world;
    const { json } = await asReader(world);
    const service = await world.start({ pool: { explainOnOwner: true, logTail: 0 } });
    const jobs = jobsIn(world);
    const { uid } = (await kubelet.create('bare', OOM)).metadata;
    await kubelet.create('train-a', OOM, ownedBy(await jobs.create('train')));
    await service.counts({ failed: 2 });
    await clock.poll(kubelet.events, SECOND).toHaveLength(2);
    await service.stop();
    expect((await kubelet.events()).map(({ involvedObject }) => involvedObject)).toContainEqual(
      expect.objectContaining({ kind: 'Pod', name: 'bare', uid }),
    );
    for (const name of ['bare', 'train-a']) await kubelet.delete(name);
    await giveUp(world, 'train');

    const gone = { state: 'gone', work: 'failed', cause: { kind: 'oom-killed', exitCode: 137 } };
    expect(
      await Promise.all(['explain bare', 'wait pod/train-a --for succeeded', 'explain job/train'].map(json)),
    ).toMatchObject([
      { code: 0, ...gone, uid, owner: null },
      { code: 1, outcome: 'doomed', pod: { ...gone, owner: { name: 'train' } } },
      { code: 0, state: 'failed', cause: gone.cause, pods: [gone] },
    ]);
  });

  test("a Job that has lost its pods, or has been deleted, is explained from Kubernetes' own Events", async () => {
    const world = await newWorld();
    const { plane, kubelet } = world;
    const { json } = await asReader(world);
    const jobs = jobsIn(world);
    const tell = ({ metadata: { namespace, name, uid } }, reason, message) =>
      plane.kube('POST', `/api/v1/namespaces/${namespace}/events`, {
        metadata: { generateName: name },
        involvedObject: { kind: 'Job', namespace, name, uid },
        reason,
        message,
        lastTimestamp: ago(),
      });
    const [bare, failed, passed, cut] = await Promise.all(
      ['bare', 'failed', 'passed', 'cut'].map((name) => jobs.create(name)),
    );
    for (const job of [bare, failed]) {
      const name = `${job.metadata.name}-a`;
      const pod = await kubelet.create(name, status.ready(), ownedBy(job));
      await tell(job, 'SuccessfulCreate', `Created pod: ${name}`);
      await kubelet.emit(pod, 'Preempted', 'Preempted by pod 1234 on node worker');
      await kubelet.delete(name);
      await tell(job, 'BackoffLimitExceeded', 'Job has reached the specified backoff limit');
    }
    await giveUp(world, 'bare');
    await tell(passed, 'Completed', 'Job completed');
    await tell(cut, 'SuccessfulCreate', 'Created pod: cut-a');
    for (const name of ['failed', 'passed', 'cut'])
      await plane.kube('DELETE', `${jobs.path}/${name}`, { propagationPolicy: 'Background' });

    const preempted = { state: 'failed', cause: { kind: 'preempted' }, retryable: true };
    const answers = {
      'wait job/bare --for succeeded': { code: 1, job: { ...preempted, pods: [{ name: 'bare-a' }] } },
      'explain job/failed': { code: 0, ...preempted, uid: failed.metadata.uid },
      'wait job/passed --for succeeded': { code: 0, job: { state: 'succeeded' } },
      'explain job/cut': { code: 0, state: 'failed', cause: { kind: 'deleted' } },
    };
    expect(await Promise.all(Object.keys(answers).map(json))).toMatchObject(Object.values(answers));
  });

  test('a user who may read only pods and Jobs gets the last of several failures, and no complaint', async () => {
    const world = await newWorld();
    const { json } = await asReader(world, undefined, ['pods', 'jobs']);
    const job = await jobsIn(world).create('train', { backoffLimit: 2 });
    const ends = [{ since: 9000 }, { since: 5000 }, { code: 137, reason: 'OOMKilled' }].map(status.failed);
    for (const [i, end] of ends.entries()) await world.kubelet.create(`train-${i}`, end, ownedBy(job));
    await giveUp(world, 'train');

    expect(await json('explain job/train')).toMatchObject({
      code: 0,
      stderr: '',
      cause: { kind: 'oom-killed' },
      pods: [{ name: 'train-2' }, { state: 'failed' }, { state: 'failed' }],
    });
  });

  test('the exit codes are those of the service', async () => {
    const world = await newWorld();
    const { run } = await asReader(world);
    await world.kubelet.create('up', status.ready());
    const codes = {
      'wait pod/up': 0,
      'wait up --for succeeded --timeout 100ms': 124,
      'explain elsewhere/up': 2,
      'explain pod/a,metadata.name!=b': 2,
      pods: 2,
    };
    const found = await Promise.all(Object.keys(codes).map(async (line) => [line, (await run(line)).code]));
    expect(Object.fromEntries(found)).toEqual(codes);
    expect(await run('explain pod/typo')).toMatchObject({
      code: 69,
      stderr: expect.stringContaining('no pod typo'),
    });
  });

  test("a user who may read nodes hears of the pod's node", async () => {
    const { plane, kubelet } = await newWorld();
    await kubelet.create('runner', status.ready());
    await kubelet.setNodeReady(kubelet.node, 'Unknown', 600 * SECOND);
    const args = ['--direct', '--kubeconfig', plane.kubeconfig, '-o', 'json', `${kubelet.namespace}/runner`];
    const { code, stdout } = await runCli(['wait', '--for', 'succeeded', '--timeout', '5s', ...args]);
    expect({ code, ...JSON.parse(stdout).pod }).toMatchObject({ code: 1, cause: { kind: 'node-lost' } });
  });

  test('a user who may not watch pods is told so at once', async () => {
    const { run } = await asReader(await newWorld(), ['get', 'list']);
    expect(await run('wait pod/up')).toMatchObject({ code: 2, stderr: expect.stringContaining('watch') });
  });
});
