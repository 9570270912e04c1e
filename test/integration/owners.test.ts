import { expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '../../client/index.ts';
import { observeOwner } from '../../shared/domain/owners/kinds/all.ts';
import { lazy } from '../../shared/lib/concurrency.ts';
import { HOUR, MINUTE } from '../../shared/lib/time.ts';
import { applyOwnerObservation } from '../../shared/services/owners.ts';
import { installCrd } from '../support/control-plane.ts';
import { spyOnObservations } from '../support/faults/spy.ts';
import { jobsIn } from '../support/jobs.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

/** Returns the path of its objects. */
async function install({ plane, kubelet }, group, kind) {
  onTestFinished(await installCrd(plane, group, kind));
  return `/apis/${group}/v1/namespaces/${kubelet.namespace}/${kind.toLowerCase()}s`;
}

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

withCluster('owners on a real API server', () => {
  test("news of an owner that is stored while its pod's first record is being written still reaches the pod", async () => {
    const { kubelet, start, clock } = await newWorld();
    const { deps } = await start();
    // Otherwise the owner's second look would mend it.
    clock.stop();
    const read = deps.store.owners.getMany.bind(deps.store.owners);
    vi.spyOn(deps.store.owners, 'getMany').mockImplementationOnce(async ([uid]) => {
      const stale = await read([uid]);
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'gated', uid } };
      const workload = {
        metadata: { name: 'gated', namespace: kubelet.namespace, ...ownedBy(pod) },
        spec: { queueName: 'main' },
      };
      const [news] = observeOwner('Workload', workload, { epoch: 0, rv: '1', at: Date.now() }, []);
      await applyOwnerObservation(deps, news);
      return stale;
    });

    const { metadata } = await kubelet.create('gated', undefined, {
      metadata: { labels: { app: 'runner', 'kueue.x-k8s.io/managed': 'true' } },
      spec: { nodeName: undefined, schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] },
    });

    await expect
      .poll(async () => (await deps.store.pods.get(metadata.uid))?.verdict?.summary)
      .toBe('Waiting its turn in Kueue\'s queue "main".');
  });

  test("a CRD that comes late is picked up, and an ARC runner names its pod's job even when both are gone", async () => {
    const world = await newWorld();
    const { plane, kubelet, clock } = world;
    const service = await world.start();
    const path = await install(world, 'actions.github.com', 'EphemeralRunner');
    const runner = await plane.kube('POST', path, {
      apiVersion: 'actions.github.com/v1',
      kind: 'EphemeralRunner',
      metadata: { name: 'runner' },
      spec: { githubConfigUrl: 'https://github.example.com/acme' },
      status: { jobDisplayName: 'build', jobRepositoryName: 'acme/shop', workflowRunId: 812 },
    });
    await kubelet.create('runner', status.ready(), { metadata: ownedBy(runner) });
    const job = {
      name: 'build',
      project: 'acme/shop',
      url: 'https://github.example.com/acme/shop/actions/runs/812',
    };
    await clock.poll(() => service.pod('runner'), MINUTE / 10).toMatchObject({ job });

    await plane.kube('DELETE', `${path}/runner`);
    const stored = () => service.deps.store.owners.get(runner.metadata.uid);
    await expect.poll(stored).toMatchObject({ facts: { objects: { EphemeralRunner: { gone: true } } } });
    await kubelet.delete('runner');
    await service.sees('runner', { state: 'gone', job });
  });

  test("a Workload's irrelevant update causes no observation", async () => {
    const world = await newWorld();
    const { plane, kubelet } = world;
    const path = await install(world, 'kueue.x-k8s.io', 'Workload');
    const spy = spyOnObservations();
    const service = await world.start({}, { wrapBackend: spy.wrapBackend });
    const pod = await kubelet.create('queued', undefined, {
      node: '',
      metadata: { labels: { 'kueue.x-k8s.io/managed': 'true' } },
      spec: { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] },
    });
    const pending = (message) => ({
      conditions: [{ type: 'QuotaReserved', status: 'False', reason: 'Pending', message }],
    });
    const lacks = (cpus) => pending(`insufficient unused quota for cpu in flavor a, ${cpus} more needed`);
    await plane.kube('POST', path, {
      apiVersion: 'kueue.x-k8s.io/v1',
      kind: 'Workload',
      metadata: { name: 'queued', ...ownedBy(pod) },
      status: lacks(2),
    });
    await service.sees('queued', {
      cause: { kind: 'gated' },
      summary: expect.stringContaining('unused quota'),
    });

    await plane.kube('PATCH', `${path}/queued`, { spec: { priority: 5 }, status: lacks(3) });
    await plane.kube('PATCH', `${path}/queued`, { status: pending("LocalQueue gpus doesn't exist") });
    await service.sees('queued', { cause: { kind: 'config-error' } });
    expect(spy.sent.filter(({ type }) => type === 'owner')).toHaveLength(2);
  });

  test('a Job that Kueue can never admit raises an incident, which ends once it can', async () => {
    const world = await newWorld();
    const { plane, clock } = world;
    const path = await install(world, 'kueue.x-k8s.io', 'Workload');
    const receiver = await startReceiver();
    const service = await world.start({ alerts: [{ name: 'ops', type: 'webhook', url: receiver.url }] });
    const job = await jobsIn(world).create('train', { suspend: true });
    const pending = (message) => ({
      conditions: [{ type: 'QuotaReserved', status: 'False', reason: 'Pending', message }],
    });
    await plane.kube('POST', path, {
      apiVersion: 'kueue.x-k8s.io/v1',
      kind: 'Workload',
      metadata: { name: 'train', ...ownedBy(job) },
      status: pending("LocalQueue gpus doesn't exist"),
    });
    const incidents = async () => (await service.api('GET /v1/incidents')).body.incidents;
    await clock
      .poll(incidents, 5000)
      .toMatchObject([{ status: 'open', cause: { kind: 'not-created', by: 'Kueue' } }]);

    await plane.kube('PATCH', `${path}/train`, {
      status: pending('insufficient unused quota for cpu in flavor a'),
    });
    await clock.poll(incidents, 10_000).toMatchObject([{ status: 'resolved' }]);
  });

  test('a Job that was deleted while the watcher was away is found gone', async () => {
    const world = await newWorld();
    const { plane, kubelet, clock } = world;
    const jobs = jobsIn(world);
    const before = await world.start();
    const { metadata } = await jobs.create('train');
    const storedIn = (service) => async () =>
      (await service.deps.store.owners.get(metadata.uid))?.facts.objects.Job;
    await expect.poll(storedIn(before)).toBeDefined();
    await before.stop();

    await plane.kube('DELETE', `${jobs.path}/train`, { propagationPolicy: 'Background' });
    // By now a list is due, so no watch replays the delete.
    clock.advance(2 * HOUR);
    const after = await world.start();
    await expect.poll(storedIn(after)).toMatchObject({ gone: true });
    const [client, name] = [new Client({ url: after.url }), `${kubelet.namespace}/train`];
    expect(await client.explainJob(name)).toMatchObject({
      state: 'failed',
      cause: { kind: 'deleted' },
      summary: expect.stringContaining('did not see'),
    });
    // It may have gone hours ago, so a wait that begins now is for the next Job of that name.
    expect(await client.waitForJob(name, { timeout: 0 })).toMatchObject({ outcome: 'timeout', job: null });
  });

  test('a wait that passes over an old Job hears of its successor within the same request', async () => {
    const world = await newWorld();
    const { plane, kubelet } = world;
    const jobs = jobsIn(world);
    const old = await jobs.create('train');
    const createdAfter = Date.parse(old.metadata.creationTimestamp) + 1000;
    const replace = lazy(async () => {
      await plane.kube('DELETE', `${jobs.path}/train`, { propagationPolicy: 'Background' });
      await expect.poll(() => Date.now()).toBeGreaterThan(createdAfter);
      await jobs.create('train');
      await plane.kube('DELETE', `${jobs.path}/train`, { propagationPolicy: 'Background' });
    });
    const getJob = (cluster) => (namespace, name) => cluster.getJob(namespace, name).finally(replace);
    const service = await world.start(
      {},
      { wrapCluster: (cluster) => ({ ...cluster, getJob: getJob(cluster) }) },
    );
    const query = `timeout=20s&createdAfter=${new Date(createdAfter).toISOString()}`;
    const { body } = await service.api(`GET /v1/jobs/${kubelet.namespace}/train/wait?${query}`);
    expect(body.outcome).toBe('doomed');
    expect(body.job.uid).not.toBe(old.metadata.uid);
  });
});
