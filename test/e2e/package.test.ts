import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { runCli, startListening, temporaryFolder } from '../support/cli.ts';
import { hasCluster } from '../support/control-plane.ts';
import { execute } from '../support/deploy.ts';
import { status } from '../support/kubelet.ts';
import { ROOT, tool } from '../support/tools.ts';
import { newWorld } from '../support/world.ts';

const RECORDING = join(ROOT, 'test/fixtures/cases/stories/oom-killed.jsonl');
const NODES = [...new Set([process.execPath, tool('node24')])].filter(Boolean);
const LEFTOVER = `dist/chunks/leftover-${process.pid}.js`;

const CONSUMER = `
import { Client, ProblemError, type Verdict } from 'podvigil/client';

export async function pick(url: string, pool: string): Promise<string> {
  try {
    const pod: Verdict = (await new Client({ url }).select(pool)).pod;
    // @ts-expect-error The types are real ones, not \`any\`.
    pod.state satisfies number;
    return pod.name;
  } catch (error) {
    if (error instanceof ProblemError) return error.code;
    throw error;
  }
}`;

let cwd: string;
let installed: string;
let tarball: { filename: string; files: { path: string }[] };
let options: Parameters<typeof runCli>[1];
const on = (node) => ({ ...options, env: { PATH: `${dirname(node)}${delimiter}${process.env.PATH}` } });

beforeAll(async () => {
  cwd = mkdtempSync(join(tmpdir(), 'podvigil-package-'));
  writeFileSync(join(ROOT, LEFTOVER), '');
  const { stdout } = await execute('npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', cwd], {
    cwd: ROOT,
  }).finally(() => rmSync(join(ROOT, LEFTOVER)));
  [tarball] = Object.values(JSON.parse(stdout));
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  await execute('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', `./${tarball.filename}`], {
    cwd,
  });
  installed = join(cwd, 'node_modules/podvigil');
  options = { cwd, command: [join(cwd, 'node_modules/.bin/podvigil')] };
  return () => rmSync(cwd, { recursive: true });
});

/** Runs a command, and says which of the heavy libraries were among the files that it loaded. */
async function libraries(args) {
  const coverage = temporaryFolder();
  const { code } = await runCli(args, { ...options, env: { NODE_V8_COVERAGE: coverage } });
  const text = readdirSync(coverage)
    .flatMap((name) => JSON.parse(readFileSync(join(coverage, name), 'utf8')).result)
    .filter(({ url }) => url.includes('/node_modules/podvigil/'))
    .map(({ url }) => readFileSync(fileURLToPath(url), 'utf8'))
    .join('\n');
  return {
    code,
    aws: /aws4_request|\$metadata/.test(text),
    kubernetes: text.includes('client-certificate'),
  };
}

describe('the tarball, installed', () => {
  test('a project type-checks against podvigil/client', async () => {
    writeFileSync(join(cwd, 'pick.ts'), CONSUMER);
    const command = [process.execPath, join(ROOT, 'node_modules/typescript/bin/tsc')];
    expect(
      await runCli(['--strict', '--module', 'nodenext', '--target', 'es2022', 'pick.ts'], { cwd, command }),
    ).toMatchObject({ code: 0, stdout: '' });
  });

  test.skipIf(!hasCluster).each(NODES)(
    'on %s it explains a file, serves the dashboard and picks for that project',
    async (node) => {
      const { plane, kubelet, folder } = await newWorld();
      const cluster = ['--kubeconfig', plane.kubeconfig, '-n', kubelet.namespace];
      await kubelet.create('runner-0', status.ready());
      const service = await startListening(['serve', ...cluster, '--data', folder], on(node));

      const { code, stdout, stderr } = await runCli(['explain', '-f', RECORDING, '-o', 'json'], on(node));
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      expect(JSON.parse(stdout)).toMatchObject([{ cause: { kind: 'oom-killed' } }]);

      const page = await service.api('GET /');
      expect(page.headers.get('content-type')).toContain('text/html');
      const assets = page.body.match(/assets\/[\w.-]+/g);
      expect(assets).toContain('assets/dashboard.js');
      for (const asset of assets) expect((await service.api(`GET /${asset}`)).status).toBe(200);

      await expect.poll(async () => (await service.api('GET /v1/pools/default/select')).status).toBe(200);
      const script = `const { pick } = await import('./pick.js');
      console.log(await pick('${service.url}', 'default'), await pick('${service.url}', 'typo'));`;
      expect((await execute(node, ['--input-type=module', '-e', script], { cwd })).stdout).toBe(
        'runner-0 pool-not-found\n',
      );
      expect((await service.kill('SIGTERM')).code).toBe(0);
      // Node's own warnings would be lines that are not JSON.
      for (const line of service.stderr.trim().split('\n')) JSON.parse(line);
    },
  );

  test.skipIf(!hasCluster)(
    'the client commands load neither the AWS SDK nor the Kubernetes adapter',
    async () => {
      const { kubelet, start } = await newWorld();
      await kubelet.create('runner-0', status.ready());
      const { url, sees } = await start();
      await sees('runner-0', 'ready');
      const pod = `${kubelet.namespace}/runner-0`;
      for (const args of [
        ['wait', pod],
        ['explain', pod],
        ['explain', '-f', RECORDING],
        ['run', '--pool', 'runners', '--', 'true'],
      ]) {
        const found = await libraries([args[0], '--url', url, ...args.slice(1)]);
        expect(found, args.join(' ')).toEqual({ code: 0, aws: false, kubernetes: false });
      }
      // These need them, which shows that they would have been noticed.
      expect(await libraries(['redrive', '--stack', ''])).toMatchObject({ aws: true });
      expect(await libraries(['explain', '--direct', pod])).toMatchObject({ kubernetes: true });
    },
  );

  test('it holds the chunks that its entry point reaches, and no others', () => {
    const reached = new Set(['podvigil.js']);
    for (const name of reached) {
      const text = readFileSync(
        join(installed, name === 'podvigil.js' ? 'dist' : 'dist/chunks', name),
        'utf8',
      );
      for (const [, chunk] of text.matchAll(/"\.\/(?:chunks\/)?([\w.-]+-[A-Z\d]{8}\.js)"/g))
        reached.add(chunk);
    }
    const scripts = tarball.files
      .map(({ path }) => basename(path))
      .filter((name) => /\.(m?js|zip)$/.test(name));
    expect(scripts.sort()).toEqual([...reached, 'client.js', 'kubectl-podvigil.js'].sort());
  });

  test('it installs the kubectl plugin', async () => {
    const command = [join(cwd, 'node_modules/.bin/kubectl-podvigil')];
    const { code, stderr } = await runCli(['explain', 'job/train'], { ...options, command });
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('/nonexistent/kubeconfig') });
  });

  test('it carries the licences of what is bundled', () => {
    const notices = readFileSync(join(installed, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
    for (const name of ['@aws-sdk/client-sqs', '@kubernetes/client-node', 'commander', 'js-yaml', 'zod']) {
      expect(notices).toMatch(new RegExp(`^${name} \\d`, 'm'));
      expect(notices).toContain(readFileSync(join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8').trim());
    }
    expect(notices).not.toMatch(/^vitest /m);
    expect(existsSync(join(installed, 'LICENSE'))).toBe(true);
  });
});
