import { afterAll, beforeAll, expect, test } from 'vitest';
import { BUSYBOX, CHART, IMAGE, sandbox, shell } from './sandbox.ts';

const cluster = sandbox();
const { namespace, ask, podvigil } = cluster;
const explain = (name) => ask(`explain ${namespace}/${name}`);

beforeAll(async () => {
  await cluster.open();
  const pools = [
    { name: 'kept', namespace, selector: 'app=kept' },
    { name: 'reaped', namespace, selector: 'app=reaped', reap: { mode: 'on', failedAfter: '2s' } },
  ];
  await cluster.install(CHART, IMAGE, { config: { pools } });
  // It is given two minutes, which pass during the other tests.
  await cluster.pod('image-pull', 'kept', {
    ...shell(''),
    image: `${BUSYBOX.replace(/:[^:/]+$/, '')}:missing`,
  });
});
afterAll(cluster.close);

async function isDoomedBy(cause) {
  const { code, stderr } = await podvigil(`wait ${namespace}/${cause} --for succeeded --timeout 4m`);

  expect(code, stderr).toBe(1);
  expect((await explain(cause)).cause.kind).toBe(cause);
}

test('doctor finds nothing wrong with what the chart installed', async () => {
  expect(await podvigil('doctor --config /etc/podvigil/podvigil.yaml --data /data')).toMatchObject({
    code: 0,
  });
});

test.each([
  ['exit-error', shell('exit 3')],
  ['start-error', { ...shell(''), command: ['/no/such/program'] }],
  ['oom-killed', { ...shell('exec tail /dev/zero'), resources: { limits: { memory: '32Mi' } } }],
])('a wait is doomed by %s', async (cause, container) => {
  await cluster.pod(cause, 'kept', container);
  await isDoomedBy(cause);
});

test('a secret in a termination message is masked', async () => {
  await cluster.pod(
    'telling',
    'kept',
    shell('echo refused DB_PASSWORD=hunter2 >/dev/termination-log; exit 1'),
  );

  await expect.poll(() => explain('telling')).toMatchObject({ state: 'failed' });

  const verdict = JSON.stringify(await explain('telling'));
  expect(verdict).toContain('refused DB_PASSWORD=');
  expect(verdict).not.toContain('hunter2');
});

test('the end of a long log is saved with its secret masked, and outlives the pod', async () => {
  const script = `for i in $(seq 30); do head -c 100000 /dev/zero | tr '\\0' x; echo; done
    echo cloning https://ci:hunter2@example.com/app; echo the disk is full; exit 1`;
  await cluster.pod('noisy', 'kept', shell(script));
  await expect.poll(async () => (await explain('noisy')).logTail).toBeTruthy();

  await cluster.kubectl('delete pod noisy');

  await expect.poll(async () => (await explain('noisy')).state).toBe('gone');
  const { logTail, cause } = await explain('noisy');
  expect(cause).toMatchObject({ kind: 'exit-error', exitCode: 1 });
  expect(logTail).toMatch(/@example\.com\/app\nthe disk is full\n?$/);
  expect(logTail).not.toContain('hunter2');
});

test('a crash loop is stuck, and its log is saved', async () => {
  await cluster.pod('looping', 'kept', shell('echo no config; exit 2'), { restartPolicy: 'Always' });

  await expect
    .poll(() => explain('looping'))
    .toMatchObject({ state: 'stuck', cause: { exitCode: 2 }, logTail: expect.stringContaining('no config') });
});

test.each([
  ['passes', 'true', {}, { code: 0 }],
  ['fails', 'exit 7', { backoffLimit: 1 }, { code: 1, stderr: expect.stringContaining('code 7') }],
  [
    'overruns',
    'sleep 600',
    { activeDeadlineSeconds: 8 },
    { code: 1, stderr: expect.stringMatching(/deadline/i) },
  ],
])('the wait for a Job that %s', async (name, script, spec, outcome) => {
  const metadata = { labels: { app: 'kept' } };
  const pod = { restartPolicy: 'Never', terminationGracePeriodSeconds: 1, containers: [shell(script)] };
  await cluster.create(
    'batch/v1',
    'Job',
    { name, ...metadata },
    { spec: { ...spec, template: { metadata, spec: pod } } },
  );

  expect(await podvigil(`wait --job ${namespace}/${name} --for succeeded --timeout 4m`)).toMatchObject(
    outcome,
  );
});

test('a failed runner is reaped after its log is saved, and no other pod is', async () => {
  await cluster.pod('working', 'reaped', shell('sleep 600'));
  await cluster.pod('bystander', 'other', shell('exit 1'));
  await cluster.kubectl('wait pod/bystander --for jsonpath={.status.phase}=Failed --timeout 3m');
  await cluster.kubectl('wait pod/working --for condition=Ready --timeout 3m');
  await cluster.pod('dead', 'reaped', shell('echo last words; exit 1'));

  await expect.poll(() => cluster.get('pod dead')).toBeNull();

  await expect
    .poll(() => explain('dead'))
    .toMatchObject({
      state: 'gone',
      cause: { kind: 'exit-error' },
      logTail: expect.stringContaining('last words'),
    });
  for (const name of ['working', 'bystander'])
    expect((await cluster.get(`pod ${name}`)).metadata, name).not.toHaveProperty('deletionTimestamp');
});

test('a wait is doomed by image-pull', () => isDoomedBy('image-pull'));
