import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
// Loaded here, since on a busy machine that alone can outlast a call's wait for credentials.
import '../../shared/adapters/kubernetes/auth-provider.ts';
import { requestJson } from '../../shared/adapters/kubernetes/http.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { startForwardProxy, startSocksProxy } from '../support/forward-proxy.ts';
import { tool } from '../support/tools.ts';
import { newWorld, withCluster } from '../support/world.ts';

const WHO = { method: 'POST', path: '/apis/authentication.k8s.io/v1/selfsubjectreviews', body: {} } as const;
const EXEC = {
  apiVersion: 'client.authentication.k8s.io/v1',
  command: './bin/plugin',
  interactiveMode: 'Never',
};

/** A kubeconfig for the real API server, and beside it a plugin that notes each run. */
async function setUp({ user = undefined, cluster = {}, context = {}, more = {} } = {}) {
  const { plane, folder, clock } = await newWorld();
  const token = readFileSync(join(plane.folder, 'token'), 'utf8').trim();
  const [kubeconfig, runs] = ['kubeconfig', 'runs'].map((name) => join(folder, name));
  const write = (changes = {}) => {
    const entry = {
      server: plane.server,
      'certificate-authority': join(plane.folder, 'tls.crt'),
      ...cluster,
      ...changes,
    };
    const config = {
      'current-context': 'test',
      contexts: [
        { name: 'test', context: { cluster: 'test', user: 'test', ...context } },
        ...(more.contexts ?? []),
      ],
      clusters: [{ name: 'test', cluster: entry }, ...(more.clusters ?? [])],
      users: [{ name: 'test', user: user?.(token) ?? { token } }],
    };
    writeFileSync(kubeconfig, JSON.stringify(config));
  };
  const script = (text) =>
    writeFileSync(
      join(folder, 'bin/plugin'),
      `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >>${runs}\n${text}\n`,
      { mode: 0o755 },
    );
  const print = (status) =>
    `echo '${JSON.stringify({ kind: 'ExecCredential', apiVersion: EXEC.apiVersion, status })}'`;
  mkdirSync(join(folder, 'bin'));
  write();
  script(print({ token }));
  const client = (env = {}) => {
    const { connect } = findCluster({ kubeconfig }, { PATH: process.env.PATH, ...env }, clock);
    return async () => (await requestJson(connect, WHO)).status.userInfo;
  };
  return {
    ...{ folder, clock, token, kubeconfig, write, script, print, client },
    port: Number(new URL(plane.server).port),
    kubectl: (env = {}) =>
      runCli(['--kubeconfig', kubeconfig, '--cache-dir', folder, 'create', '--raw', WHO.path, '-f', '-'], {
        command: [tool('kubectl')],
        input: '{}',
        env,
      }),
    /** What the plugin was told on each run since the last call. */
    takeRuns() {
      const lines = existsSync(runs) ? readFileSync(runs, 'utf8').split('\n').filter(Boolean) : [];
      rmSync(runs, { force: true });
      return lines.map((line) => JSON.parse(line));
    },
  };
}

const withPlugin = (exec = {}) => ({ user: () => ({ exec: { ...EXEC, ...exec } }) });

async function expectSameAsKubectl({ client, kubectl }, env = {}) {
  const { code, stdout, stderr } = await kubectl(env);
  expect(code, stderr).toBe(0);
  const user = await client(env)();
  expect(user).toEqual(JSON.parse(stdout).status.userInfo);
  return user;
}

withCluster('kubeconfig', () => {
  describe.skipIf(!tool('kubectl'))('beside kubectl', () => {
    test('unused entries may be incomplete', async () => {
      const more = {
        contexts: [{ name: 'old', context: { cluster: '', user: '' } }],
        clusters: [{ name: 'old', cluster: {} }],
      };
      await expectSameAsKubectl(await setUp({ more }));
    });

    test('impersonation has its groups, uid and extras', async () => {
      const as = {
        as: 'ann',
        'as-uid': '7',
        'as-groups': ['dev', 'ops'],
        'as-user-extra': { 'example.com/team': ['a', 'b'] },
      };
      expect(await expectSameAsKubectl(await setUp({ user: (token) => ({ token, ...as }) }))).toEqual({
        username: 'ann',
        uid: '7',
        groups: ['dev', 'ops', 'system:authenticated'],
        extra: { 'example.com/team': ['a', 'b'] },
      });
    });

    test.each([true, false])(
      'a plugin beside the file is told the same, with provideClusterInfo: %s',
      async (provideClusterInfo) => {
        const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { shoot: 'prod' } }];
        const setup = await setUp({
          ...withPlugin({ provideClusterInfo }),
          cluster: { extensions, 'tls-server-name': 'localhost' },
        });
        await expectSameAsKubectl(setup);
        const told = setup.takeRuns();
        expect(told.at(-1)).toEqual(told.at(-2));
        expect(told.at(-1).spec.cluster?.config).toEqual(provideClusterInfo ? { shoot: 'prod' } : undefined);
      },
    );

    test('a token spares the plugin', async () => {
      const setup = await setUp({ user: (token) => ({ token, exec: EXEC }) });
      await expectSameAsKubectl(setup);
      expect(setup.takeRuns()).toEqual([]);
    });

    test('HTTPS_PROXY holds, but not for loopback, and proxy-url wins', async () => {
      const setup = await setUp({ cluster: { 'tls-server-name': 'localhost' } });
      const [general, own] = await Promise.all([
        startForwardProxy(setup.port),
        startForwardProxy(setup.port),
      ]);
      const env = { HTTPS_PROXY: general.url, NO_PROXY: '10.96.0.0/12' };
      await expectSameAsKubectl(setup, env);
      expect(general.asked).toEqual([]);

      setup.write({ server: 'https://cluster.test:6443' });
      await expectSameAsKubectl(setup, env);
      expect(new Set(general.asked.splice(0))).toEqual(new Set(['CONNECT cluster.test:6443']));

      setup.write({ server: 'https://cluster.test:6443', 'proxy-url': own.url });
      await expectSameAsKubectl(setup, { ...env, NO_PROXY: '*' });
      expect(general.asked).toEqual([]);
    });

    test('proxy-url may be SOCKS', async () => {
      const setup = await setUp({ cluster: { 'tls-server-name': 'localhost' } });
      setup.write({ server: 'https://cluster.test', 'proxy-url': (await startSocksProxy(setup.port)).url });
      await expectSameAsKubectl(setup);
    });
  });

  test("a context with no user keeps the cluster's CA", async () => {
    const { client } = await setUp({ context: { user: undefined } });
    await expect(client()()).rejects.toMatchObject({
      status: 403,
      message: expect.stringContaining('system:anonymous'),
    });
  });

  test('an auth-provider still gives its token', async () => {
    const { client } = await setUp({
      user: (token) => ({ 'auth-provider': { name: 'gcp', config: { 'access-token': token } } }),
    });
    expect((await client()()).username).toBe('admin');
  });

  test('after a 401 the plugin is run again, once for all the calls that were refused', async () => {
    const { client, script, print, token, folder, takeRuns } = await setUp(withPlugin());
    const expirationTimestamp = new Date(Date.now() + HOUR).toISOString();
    script(
      `if mkdir ${folder}/once 2>/dev/null; then ${print({ token: 'revoked', expirationTimestamp })}; else ${print({ token })}; fi`,
    );
    const users = await Promise.all(Array.from({ length: 20 }, client()));
    expect(new Set(users.map(({ username }) => username))).toEqual(new Set(['admin']));
    expect(takeRuns()).toHaveLength(2);
  });

  test('a credential is kept until it expires, and for good if it never does', async () => {
    const { client, clock, script, print, token, takeRuns } = await setUp(withPlugin());
    clock.stop();
    const who = client();
    const runsAfter = async (ms) => {
      clock.advance(ms);
      await who();
      return takeRuns().length;
    };
    script(print({ token, expirationTimestamp: new Date(clock.now() + MINUTE).toISOString() }));
    expect([await runsAfter(0), await runsAfter(55 * SECOND)]).toEqual([1, 0]);
    script(print({ token }));
    expect([await runsAfter(6 * SECOND), await runsAfter(24 * HOUR)]).toEqual([1, 0]);
  });

  test('a plugin that hangs is killed at its deadline', async () => {
    const { client, clock, script, folder } = await setUp(withPlugin());
    script(`echo $$ >${folder}/pid; exec sleep 600`);
    const failure = client()().catch(({ message }) => message);
    const pid = () => Number(readFileSync(join(folder, 'pid'), 'utf8'));
    await expect.poll(pid).toBeGreaterThan(0);
    clock.advance(2 * MINUTE);
    expect(await failure).toContain('did not answer within 2m');
    await expect.poll(() => existsSync(`/proc/${pid()}`)).toBe(false);
  });

  test.each([
    ['echo s3cret', {}, 'printed no token and no certificate'],
    ['echo s3cret; exit 3', {}, 'ended with exit code 3'],
    ['exec yes s3cret 2>/dev/null', {}, 'printed more than 1 MB'],
    ['', { command: './absent', installHint: 'Install\nit.' }, 'was not found. Install it.'],
  ])('a plugin that does "%s" fails without its output being quoted', async (text, exec, words) => {
    const { client, script } = await setUp(withPlugin(exec));
    script(text);
    const message = await client()().catch((error) => error.message);
    expect(message).toContain(words);
    expect(message).not.toContain('s3cret');
  });

  test("the CLI shows a plugin's prompt, and names a proxy without its password", async () => {
    const { kubeconfig, write, script, print, token, port, folder } = await setUp({
      ...withPlugin(),
      cluster: { 'tls-server-name': 'localhost' },
    });
    script(`echo 'Enter the code ABCD' >&2; ${print({ token })}`);
    const doctor = (env) =>
      runCli(['doctor', '--kubeconfig', kubeconfig, '--port', '0', '--data', folder], {
        env: { ...env, NO_PROXY: 'nothing.test' },
      });
    const proxy = await startForwardProxy(port);
    write({ server: 'https://cluster.test' });
    const refused = await doctor({ HTTPS_PROXY: proxy.url.replace('vigil:', 'stranger:') });
    expect(refused.stdout).toContain(`the proxy ${proxy.host} failed: it answered 407`);
    expect(refused.stdout + refused.stderr).not.toMatch(/stranger|s3cret/);

    write({ server: 'https://cluster.test', 'proxy-url': (await startSocksProxy(port)).url });
    expect(await doctor({})).toMatchObject({ code: 0, stderr: 'Enter the code ABCD\n' });
  });
});
