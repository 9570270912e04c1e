import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { temporaryFolder } from '../support/cli.ts';
import { execute } from '../support/deploy.ts';
import { ROOT } from '../support/tools.ts';
import { builders } from './builders.ts';
import { CHART, IMAGE, sandbox, shell } from './sandbox.ts';

const RELEASE = '4e33079';
const RELEASED_IMAGE = process.env.PODVIGIL_RELEASED_IMAGE;
const POSTGRES_IMAGE = process.env.PODVIGIL_POSTGRES_IMAGE ?? 'postgres:18';
if (!RELEASED_IMAGE)
  console.error(`The upgrade is SKIPPED: set PODVIGIL_RELEASED_IMAGE to an image of ${RELEASE}.`);

async function releasedChart() {
  const file = join(temporaryFolder(), 'chart.tgz');
  await execute('git', ['archive', '--prefix=podvigil/', '-o', file, `${RELEASE}:infra/helm/podvigil`], {
    cwd: ROOT,
  });
  return file;
}

async function openWithDatabase(cluster) {
  const password = randomBytes(16).toString('hex');
  await cluster.open({ PODVIGIL_DATABASE_URL: `postgres://postgres:${password}@database/postgres` });
  await cluster.pod('database', 'database', {
    name: 'postgres',
    image: POSTGRES_IMAGE,
    env: [{ name: 'POSTGRES_PASSWORD', value: password }],
    readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 1 },
  });
  await cluster.kubectl('expose pod database --port 5432');
  await cluster.kubectl('wait pod/database --for condition=Ready --timeout 4m');
}

function steps({ backend, replicas, storage }) {
  const cluster = sandbox();
  const { namespace, ask, podvigil, kubectl } = cluster;
  const { pool, gateway, deploy, connect } = builders(cluster);
  const runners = {
    name: 'runners',
    namespace,
    selector: 'app=runner',
    reap: { mode: 'on', failedAfter: '0' },
  };
  const values = {
    backend,
    replicas,
    config: { pools: [runners, { ...pool, protect: true }] },
    gateways: [gateway],
  };
  const dead = () => ask(`explain ${namespace}/dead`);
  const deaths = async () =>
    (await ask('report --by pool')).rows.find(({ key }) => key === 'runners')?.deaths;
  const before = {};

  beforeAll(() => (backend === 'postgres' ? openWithDatabase(cluster) : cluster.open()));
  afterAll(cluster.close);

  test('the release stores a death, a pause, and the lease of a build under way', async () => {
    await Promise.all([cluster.install(await releasedChart(), RELEASED_IMAGE, values), deploy()]);
    expect(await podvigil('reap pause')).toMatchObject({ code: 0 });
    await cluster.pod('alive', 'runner', shell('sleep 3600'));
    await cluster.pod('due', 'runner', shell('exit 1'));
    await cluster.pod(
      'dead',
      'runner',
      shell('echo last words; echo DB_PASSWORD=hunter2 >/dev/termination-log; exit 3'),
    );
    before.client = await connect('build');
    before.builder = await before.client.builder();
    await expect.poll(dead).toMatchObject({ logTail: expect.stringContaining('last words') });
    await kubectl('delete pod dead');
    await expect.poll(dead).toMatchObject({ state: 'gone' });
    await expect.poll(deaths).toBe(2);

    before.dead = await dead();
    before.history = await ask('history');
    before.leases = await ask('leases');
    expect(JSON.stringify(before.dead)).toContain('hunter2');
    expect(before.leases.leases).toHaveLength(1);
  });

  test("the changelog's steps go through, and doctor then finds nothing wrong", async () => {
    const check = {
      name: 'check',
      image: IMAGE,
      args: ['config', 'check', '/config/podvigil.yaml', '--no-secrets'],
      volumeMounts: [{ name: 'config', mountPath: '/config' }],
    };
    await cluster.pod('check', 'check', check, {
      volumes: [{ name: 'config', configMap: { name: 'podvigil' } }],
    });
    await kubectl('wait pod/check --for jsonpath={.status.phase}=Succeeded --timeout 3m');
    expect(await podvigil(`export ${storage}`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(before.dead.uid),
    });

    await cluster.install(CHART, IMAGE, values);

    expect(await podvigil(`doctor --config /etc/podvigil/podvigil.yaml ${storage}`)).toMatchObject({
      code: 0,
    });
  });

  test('verdicts, logs, history and the report are kept, and the stored secret is masked', async () => {
    const { uid, state, cause, logTail } = before.dead;
    const ends = ({ entries }) => entries.map(({ at, pod }) => [at, pod.uid, pod.state]);
    const [verdict, history] = await Promise.all([dead(), ask('history')]);

    expect(verdict).toMatchObject({ uid, state, logTail, cause: { kind: cause.kind, exitCode: 3 } });
    expect(ends(before.history)).not.toHaveLength(0);
    expect(ends(history)).toEqual(ends(before.history));
    expect(await deaths()).toBe(2);
    expect(JSON.stringify([verdict, history])).not.toContain('hunter2');
    expect(await podvigil('select --pool runners --wait 2m')).toMatchObject({ code: 0, stdout: 'alive\n' });
  });

  test('the build still holds its pod, and no mark is left when it ends', async () => {
    const { client, builder } = before;
    expect((await ask('leases')).leases).toMatchObject([
      { grantedAt: before.leases.leases[0].grantedAt, status: 'held', pod: { name: builder } },
    ]);
    expect((await cluster.evict(builder)).stderr).toContain('disruption budget');
    const next = await connect('next');

    await client.finishOn(builder);

    expect(await next.builder()).toBe(builder);
    await next.finishOn(builder);
    await expect
      .poll(async () => (await cluster.get(`pod ${builder}`)).metadata.annotations ?? {})
      .toEqual({});
    expect(await cluster.isBusy(builder)).toBe(false);
  });

  test('the reaper is still paused, and carries on when it is told to', async () => {
    expect((await podvigil('reap --plan')).stdout).toMatch(/due.*paused by an operator/);

    await podvigil('reap resume');

    await expect.poll(() => cluster.get('pod due')).toBeNull();
  });
}

/** Each backend has a file of its own, so that they run side by side. */
export const describeUpgrade = (on) =>
  describe.runIf(RELEASED_IMAGE)(`an upgrade from the last release, on ${on.backend}`, () => steps(on));
