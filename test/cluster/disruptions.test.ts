import { afterAll, beforeAll, expect, test } from 'vitest';
import { sleep } from '../../shared/lib/time.ts';
import { builders } from './builders.ts';
import { CHART, IMAGE, sandbox, shell } from './sandbox.ts';

const cluster = sandbox();
const { namespace, kubectl, ask } = cluster;
const { pool, gateway, deploy, connect } = builders(cluster);

beforeAll(async () => {
  await cluster.open();
  const jobs = { name: 'jobs', namespace, selector: 'app=job', work: 'pod', holdDrains: '4m' };
  await cluster.install(CHART, IMAGE, { config: { pools: [pool, jobs] }, gateways: [gateway] });
  await deploy();
});
afterAll(cluster.close);

const isGone = (pod) => expect.poll(() => cluster.get(`pod ${pod}`)).toBeNull();

test('the gateway keeps a second client in line until the first has finished', async () => {
  const first = await connect('first');
  const builder = await first.builder();
  const second = await connect('second');
  await expect.poll(async () => (await cluster.podvigil('leases')).stdout).toMatch(/waiting/i);
  expect(await kubectl('logs second')).toBe('');

  await first.finishOn(builder);

  expect(await second.builder()).toBe(builder);
  await second.finishOn(builder);
});

test('a rollout waits for running work, through a restart of podvigil', async () => {
  const client = await connect('during-rollout');
  const builder = await client.builder();

  await kubectl('rollout restart deployment/builder');
  await expect.poll(async () => (await ask(`explain ${namespace}/${builder}`)).state).toBe('terminating');
  await kubectl('delete pod podvigil-0');
  await kubectl('rollout status statefulset/podvigil --timeout 3m');
  // Nothing is to happen, so there is nothing to wait for but time. Without the hook, the pod goes within seconds.
  await sleep(15_000);

  await client.finishOn(builder);
  await isGone(builder);
});

test('an eviction is refused while work runs, and allowed after it', async () => {
  const client = await connect('during-eviction');
  const builder = await client.builder();

  expect((await cluster.evict(builder)).stderr).toContain('disruption budget');

  await client.finishOn(builder);
  await expect.poll(() => cluster.evict(builder)).toMatchObject({ code: 0 });
  await isGone(builder);
});

test('a pod that runs a job is held with no lease, and its delete is a death', async () => {
  await cluster.pod('job', 'job', shell('trap "exit 143" TERM; sleep 600 & wait'));
  await expect.poll(() => cluster.isBusy('job')).toBe(true);

  expect((await cluster.evict('job')).stderr).toContain('disruption budget');
  const { pods } = await ask(`plan-drain ${(await cluster.get('pod job')).spec.nodeName}`);
  expect(pods.find(({ pod }) => pod.name === 'job')).toMatchObject({ effect: 'held' });

  await kubectl('delete pod job');
  await expect
    .poll(async () => (await ask('deaths --pool jobs')).deaths)
    .toMatchObject([{ pod: { name: 'job', cause: { kind: 'deleted' }, work: 'interrupted' } }]);
});
