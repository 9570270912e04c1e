import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { runCli, startListening, temporaryFolder } from '../support/cli.ts';
import { hasCluster, installCrd, startControlPlane } from '../support/control-plane.ts';
import { kubeconfigOf, kubeconfigWith, temporaryFile } from '../support/deploy.ts';
import { createKubelet } from '../support/kubelet.ts';

const TOKEN = 'a-token-of-a-good-length';
const CONFIG = 'pools: { runners: { namespace: ci, selector: app=runner, reap: { mode: on } } }';

/** A port of the test's own that hangs up on every caller. */
async function deadPort() {
  const server = createServer((socket) => socket.resetAndDestroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

describe.skipIf(!hasCluster)('podvigil doctor', () => {
  let plane: Awaited<ReturnType<typeof startControlPlane>>;
  beforeAll(async () => {
    plane = await startControlPlane();
    await plane.kube('POST', '/api/v1/namespaces', { metadata: { name: 'ci' } });
    return () => plane.stop();
  });

  /** A good set-up, but for what `args` and `env` replace. */
  async function run(args = [], env = {}) {
    const folder = temporaryFolder();
    const good = ['--kubeconfig', plane.kubeconfig, '--config', temporaryFile('podvigil.yaml', CONFIG)];
    const result = await runCli(['doctor', ...good, '--port', '0', ...args], {
      env: { XDG_STATE_HOME: folder, PODVIGIL_URL: '', NO_COLOR: '1', ...env },
    });
    expect(result.stderr).toBe('');
    expect(existsSync(join(folder, 'podvigil'))).toBe(false);
    return result;
  }
  async function doctor(args = [], env = {}) {
    const { code, stdout } = await run([...args, '-o', 'json'], env);
    const { checks } = JSON.parse(stdout);
    const faults = checks.filter(({ status }) => status !== 'ok');
    return { code, faults, lines: faults.map(({ status, name, detail }) => `${status} ${name}: ${detail}`) };
  }

  test('a good set-up passes every check, with no service running yet', async () => {
    const { code, stdout } = await run(['--port', String(await deadPort())]);
    expect(stdout.match(/^\w+ +\w+/gm)).toEqual(
      ['cluster', 'config', 'rights', 'backend', 'token', 'service'].map((name) => `ok   ${name}`),
    );
    expect(code).toBe(0);
  });

  test('it names each missing right, and what it advises is enough', async () => {
    await plane.kube('POST', '/api/v1/namespaces/ci/serviceaccounts', { metadata: { name: 'bare' } });
    // This cluster has Kueue's API and lacks ARC's.
    await installCrd(plane, 'kueue.x-k8s.io', 'Workload', 'v1beta1');
    await expect.poll(async () => JSON.stringify(await plane.kube('GET', '/apis'))).toContain('kueue');
    const args = ['--kubeconfig', await kubeconfigOf(plane, 'ci', 'bare')];
    const { code, faults, lines } = await doctor(args);
    expect(code).toBe(1);
    expect(lines.map((line) => line.split(', so ')[0])).toEqual([
      'fail rights: may not get, list, watch, delete pods in namespace ci',
      'warn rights: may not list, watch events in namespace ci',
      'warn rights: may not list, watch events in namespace default',
      'warn rights: may not create events in namespace ci',
      'warn rights: may not get pods/log in namespace ci',
      'warn rights: may not get, list, watch nodes across the cluster',
      'warn rights: may not get, list, watch jobs.batch in namespace ci',
      'warn rights: may not get, list, watch workloads.kueue.x-k8s.io in namespace ci',
    ]);

    // Does what kubectl would with the two commands.
    const follow = async ({ fix }) => {
      const [, namespace, name, verbs, resource, user] = fix.match(
        /^kubectl (?:-n (\S+) )?create \w+ (\S+) --verb=(\S+) --resource=(\S+)\nkubectl .*binding \2 --\w+=\2 --user=(\S+)$/,
      );
      const kind = namespace ? 'Role' : 'ClusterRole';
      const path = `/apis/rbac.authorization.k8s.io/v1/${namespace ? `namespaces/${namespace}/` : ''}${kind.toLowerCase()}`;
      const [plural, ...group] = resource.split('.');
      const rules = [{ apiGroups: [group.join('.')], resources: [plural], verbs: verbs.split(',') }];
      await plane.kube('POST', `${path}s`, { metadata: { name }, rules });
      await plane.kube('POST', `${path}bindings`, {
        metadata: { name },
        roleRef: { kind, name },
        subjects: [{ kind: 'User', name: user }],
      });
    };
    await follow(faults[0]);
    await expect.poll(async () => (await doctor(args)).code).toBe(0);
    await Promise.all(faults.slice(1).map(follow));
    await expect.poll(async () => (await doctor(args)).lines).toEqual([]);
  });

  test('a bad config is shown with its line, and what depends on it is skipped', async () => {
    const file = temporaryFile('bad.yaml', 'pools:\n  runners:\n    namespace: ci\n    selecter: a=b\n');
    expect(await doctor(['--config', file])).toMatchObject({
      code: 2,
      lines: [
        expect.stringMatching(/^fail config: .*bad\.yaml:4: .*selecter.*selector/),
        'skip rights: needs the config',
        'skip backend: needs the config',
      ],
    });
  });

  test('no kubeconfig, a cluster that is down and refused credentials are told apart', async () => {
    const down = JSON.stringify({
      'current-context': 'down',
      contexts: [{ name: 'down', context: { cluster: 'down' } }],
      clusters: [{ name: 'down', cluster: { server: `https://127.0.0.1:${await deadPort()}` } }],
    });
    for (const [kubeconfig, detail, fix] of [
      [join(temporaryFolder(), 'missing'), /no Kubernetes cluster found/, /--kubeconfig/],
      [temporaryFile('kubeconfig', down), /cannot reach the API server/, /--kubeconfig/],
      [kubeconfigWith(plane, 'expired'), /401/, /Renew/],
    ]) {
      const { code, faults } = await doctor(['--kubeconfig', kubeconfig, '--data', temporaryFolder()]);
      expect(code).toBe(1);
      expect(faults).toMatchObject([
        { name: 'cluster', detail: expect.stringMatching(detail), fix: expect.stringMatching(fix) },
        { name: 'rights', status: 'skip' },
      ]);
    }
  });

  test('beside a running service it finds it by --port, and notices a wrong token', async () => {
    const data = ['--data', temporaryFolder()];
    const env = { PODVIGIL_TOKEN: TOKEN };
    const service = await startListening(['serve', '--kubeconfig', plane.kubeconfig, ...data], { env });
    const args = [...data, '--host', '0.0.0.0', '--port', new URL(service.url).port];
    await expect.poll(async () => (await run(args, env)).stdout).toContain(`${service.url} is caught up`);
    expect(await doctor(args, { PODVIGIL_TOKEN: `not-${TOKEN}` })).toMatchObject({
      code: 1,
      faults: [{ name: 'service', status: 'fail', fix: expect.stringContaining('Set PODVIGIL_TOKEN') }],
    });
    expect((await service.api('GET /readyz')).status).toBe(200);
  });

  test.for([
    [['--host', '0.0.0.0'], {}, /^fail token: listening on 0.0.0.0 needs PODVIGIL_TOKEN/],
    [[], { PODVIGIL_TOKEN: 'short' }, /^warn token: .*short/],
    [[], { PODVIGIL_CLIENT_TOKEN: TOKEN }, /^warn token: only PODVIGIL_CLIENT_TOKEN/],
    [[], { PODVIGIL_TOKEN: TOKEN, PODVIGIL_CLIENT_TOKEN: TOKEN }, /^fail token: .*the same/],
    [['--url', 'not a url'], {}, /^fail service: .*URL/],
    [['--data', join(import.meta.filename, 'data')], {}, /^fail backend: .*is not a folder/],
  ])('%j with %j is reported', async ([args, env, line]) => {
    expect((await doctor(args, env)).lines).toEqual([expect.stringMatching(line)]);
  });

  test('on the aws backend it names the variable, table or queue that is missing', async () => {
    const env = await createAwsStack();
    const check = (changes) => doctor(['--backend', 'aws'], { ...env, ...changes });
    expect(await check({})).toMatchObject({ code: 0, lines: [] });
    expect((await check({ PODVIGIL_TABLE: '' })).lines).toEqual([
      'fail backend: the aws backend needs these variables: PODVIGIL_TABLE',
    ]);
    const queue = `${env.PODVIGIL_REAP_QUEUE_URL}-typo`;
    expect(await check({ PODVIGIL_TABLE: 'typo', PODVIGIL_REAP_QUEUE_URL: queue })).toMatchObject({
      code: 1,
      lines: [expect.stringContaining('backend: table typo: '), expect.stringContaining(`queue ${queue}: `)],
    });
  });

  test('with holdDrains it warns of a missing budget, and of two on one pod', async () => {
    const [{ namespace, create }, empty] = [await createKubelet(plane.kube), await createKubelet(plane.kube)];
    await create('runner');
    await create('web', undefined, { metadata: { labels: { app: 'web' } } });
    const budget = (where, name, selector) =>
      plane.kube('POST', `/apis/policy/v1/namespaces/${where}/poddisruptionbudgets`, {
        metadata: { name },
        spec: { minAvailable: 1000000, selector },
      });
    const check = async (scope, args = []) => {
      const pool = { namespace: scope, selector: 'app=runner', holdDrains: '10m', work: 'leases' };
      const config = temporaryFile('podvigil.yaml', JSON.stringify({ pools: { pool } }));
      return (await doctor(['--config', config, ...args])).lines.map((line) => line.split(', so ')[0]);
    };
    const both = [namespace, empty.namespace];
    const missing = (where) =>
      `warn budgets: no PodDisruptionBudget selects the busy pods in namespace ${where}`;

    await budget(namespace, 'idle', {
      matchExpressions: [{ key: 'podvigil.dev/busy', operator: 'DoesNotExist' }],
    });
    await budget(namespace, 'web', { matchLabels: { app: 'web' } });
    await budget(namespace, 'nothing', undefined);
    expect(await check(both)).toEqual(both.map(missing));
    expect(await check('*')).toEqual([missing(namespace)]);

    for (const where of both) await budget(where, 'busy', { matchLabels: { 'podvigil.dev/busy': 'true' } });
    expect(await check(both)).toEqual([]);

    await budget(namespace, 'runners', { matchLabels: { app: 'runner' } });
    await budget(empty.namespace, 'all', {});
    expect(await check(both)).toEqual([
      `warn budgets: busy and runners select pod runner in namespace ${namespace} while it is busy`,
      `warn budgets: all and busy select a pod in namespace ${empty.namespace} while it is busy`,
    ]);

    await plane.kube('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, {
      metadata: { name: 'bare' },
    });
    expect(await check(namespace, ['--kubeconfig', await kubeconfigOf(plane, namespace, 'bare')])).toEqual(
      expect.arrayContaining([
        `warn rights: may not list poddisruptionbudgets.policy in namespace ${namespace}`,
        'skip budgets: needs the right to list pods and poddisruptionbudgets',
      ]),
    );
  });

  test("with holdDrains it reads the limits of the platform from the pool's nodes", async () => {
    const { namespace, create } = await createKubelet(plane.kube);
    const nodes = { [`${namespace}-a`]: {}, [`${namespace}-b`]: { 'karpenter.sh/nodepool': 'spot' } };
    for (const [name, labels] of Object.entries(nodes)) {
      const spec = { providerID: `aws:///eu-west-1a/${name}` };
      await plane.kube('POST', '/api/v1/nodes', { metadata: { name, labels }, spec });
      onTestFinished(() => plane.kube('DELETE', `/api/v1/nodes/${name}`));
      await create(name, undefined, { node: name });
    }
    const pools = { pool: { namespace, holdDrains: '1h' } };
    const { lines } = await doctor(['--config', temporaryFile('podvigil.yaml', JSON.stringify({ pools }))]);
    expect(lines).toEqual(
      [/no PodDisruptionBudget/, /only while it is leased/, /EKS/, /Karpenter/].map((words) =>
        expect.stringMatching(words),
      ),
    );
  });

  test('a namespace that does not exist is a fault', async () => {
    const config = temporaryFile('podvigil.yaml', CONFIG.replace('ci', '[ci, cii]'));
    expect(await doctor(['--config', config])).toMatchObject({
      code: 1,
      lines: ['fail config: namespace cii does not exist'],
    });
  });
});
