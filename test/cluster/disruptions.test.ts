import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { sleep } from '../../shared/lib/time.ts';
import { ROOT } from '../support/tools.ts';
import { CHART, IMAGE, sandbox, shell } from './sandbox.ts';

const cluster = sandbox();
const { namespace, kubectl, ask } = cluster;

/** Answers each line with its name, and ends at once on SIGTERM, so that only podvigil can keep it alive. */
const SERVER = `trap exit TERM; nc -ll -p 1234 -e sh -c 'while read line; do echo "$line $HOSTNAME"; done' & wait`;
const fromPod = (name, fieldPath) => ({ name, valueFrom: { fieldRef: { fieldPath } } });

beforeAll(async () => {
  await cluster.open();
  await cluster.install(CHART, IMAGE, {
    config: {
      pools: [
        {
          name: 'builders',
          namespace,
          selector: 'app=builder',
          port: 1234,
          maxLeasesPerPod: 1,
          holdDrains: '1h',
        },
      ],
    },
    gateways: [{ pool: 'builders', replicas: 1, trustedNetwork: true, wait: '4m' }],
  });
  const metadata = { labels: { app: 'builder' } };
  const hook = readFileSync(join(ROOT, 'examples/buildkit-pool/wait-until-idle.sh'), 'utf8');
  const container = {
    ...shell(SERVER),
    readinessProbe: { tcpSocket: { port: 1234 }, periodSeconds: 2 },
    lifecycle: { preStop: { exec: { command: ['sh', '-c', hook] } } },
    env: [
      { name: 'PODVIGIL_URL', value: `http://podvigil.${namespace}:7070` },
      {
        name: 'PODVIGIL_TOKEN',
        valueFrom: { secretKeyRef: { name: 'podvigil', key: 'PODVIGIL_CLIENT_TOKEN' } },
      },
      fromPod('POD_NAMESPACE', 'metadata.namespace'),
      fromPod('POD_NAME', 'metadata.name'),
      fromPod('POD_UID', 'metadata.uid'),
    ],
  };
  const spec = { terminationGracePeriodSeconds: 240, containers: [container] };
  await cluster.create(
    'apps/v1',
    'Deployment',
    { name: 'builder', ...metadata },
    {
      spec: { selector: { matchLabels: metadata.labels }, template: { metadata, spec } },
    },
  );
});
afterAll(cluster.close);

/** An unmodified client of the gateway. It says hello, and says goodbye when it is told to finish. */
async function connect(name) {
  const talk = 'echo hello; until [ -e /tmp/finish ]; do sleep 1; done; echo goodbye; sleep 1';
  await cluster.pod(name, 'client', shell(`(${talk}) | nc podvigil-builders 1234`));
  return {
    async builder() {
      await cluster.logs(name, 'hello builder-');
      return (await kubectl(`logs ${name}`)).trim().split(' ')[1];
    },
    async finishOn(builder) {
      await kubectl(`exec ${name} -- touch /tmp/finish`);
      await cluster.logs(name, `goodbye ${builder}`);
    },
  };
}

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
  const evict = () =>
    cluster.tryKubectl(`create --raw /api/v1/namespaces/${namespace}/pods/${builder}/eviction -f -`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: builder },
    });

  expect((await evict()).stderr).toContain('disruption budget');

  await client.finishOn(builder);
  await expect.poll(evict).toMatchObject({ code: 0 });
  await isGone(builder);
});

// A cordon is felt outside the namespace, so it has to be allowed.
test.runIf(process.env.PODVIGIL_MAY_CORDON === 'true')('kubectl drain waits for running work', async () => {
  const client = await connect('during-drain');
  const builder = await client.builder();
  await kubectl(`label pod ${builder} drained-by=${namespace}`);
  const node = (await cluster.get(`pod ${builder}`)).spec.nodeName;
  onTestFinished(() => kubectl(`uncordon ${node}`));
  const drain = (timeout) =>
    cluster.tryKubectl(`drain ${node} --pod-selector drained-by=${namespace} --timeout ${timeout}`);

  expect(await drain('15s')).toMatchObject({ code: 1, stderr: expect.stringContaining('disruption budget') });

  await client.finishOn(builder);
  expect(await drain('3m')).toMatchObject({ code: 0 });
  await isGone(builder);
});
