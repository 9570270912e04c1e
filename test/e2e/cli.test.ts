import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CliCommand } from '../../cli/command.ts';
import { formatTable } from '../../cli/output/table.ts';
import { LmdbTable } from '../../shared/adapters/embedded/lmdb-table.ts';
import { runCli, startListening, temporaryFolder } from '../support/cli.ts';
import { status } from '../support/kubelet.ts';
import { ROOT } from '../support/tools.ts';
import { newWorld, withCluster } from '../support/world.ts';

const NOWHERE = ['--url', 'http://127.0.0.1:9'];

describe('the command line', () => {
  test.each([
    [['pdos'], 2, 'Did you mean pods?'],
    [['pods', '--pol', 'x'], 2, 'Did you mean --pool?'],
    [['pods', '-o', 'xml'], 2, 'json'],
    [['pods', '--url', 'localhost:7070'], 2, 'must look like'],
    [['pods', ...NOWHERE], 69, 'podvigil serve'],
    [['select'], 2, '--pool'],
    [['explain'], 2, '-f FILE'],
    [['explain', 'runner-0'], 2, 'NAMESPACE/NAME'],
    [['explain', '-f', 'missing.json'], 2, 'missing.json'],
    [['wait', 'ci/a', '--timeout', '5'], 2, '90s'],
    [['reap'], 2, '--plan'],
    [['redrive', '--stack', 'a', '--queue', 'alert'], 2, 'observations, reap, alerts'],
    [['serve'], 2, '/nonexistent/kubeconfig'],
    [['serve', '--config', 'missing.yaml'], 2, 'missing.yaml'],
    [['demo', '--host', '0.0.0.0'], 2, 'PODVIGIL_TOKEN'],
  ])('%j exits %i, and says why with no stack trace', async (args, code, words) => {
    const result = await runCli(args);
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(words) });
    expect(result.stderr).not.toMatch(/^\s+at /m);
  });

  test('every command has help with examples', async () => {
    const modules = import.meta.glob('../../cli/commands/{*,*/command}.ts', { eager: true });
    const commands = Object.values(modules)
      .flatMap(Object.values)
      .filter((each) => each instanceof CliCommand);
    const all = commands.flatMap((command) => [command, ...command.commands]);
    const lacksExamples = (command) => {
      let help = '';
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      return !help.includes('Examples:');
    };
    const listed = (await runCli(['--help'])).stdout
      .split(/Commands:|Examples:/)[1]
      .match(/(?<=^ {2})(?!help)[\w-]+/gm);

    expect(commands.map((command) => command.name()).sort()).toEqual([...listed, 'start'].sort());
    // It is hidden, and only npm calls it.
    expect(all.filter(lacksExamples).map((command) => command.name())).toEqual(['start']);
    expect((await runCli(['--version'])).stdout.trim()).toBe(
      JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version,
    );
  });

  test('explain -f --uid tells two pods of one name apart', async () => {
    const file = join(ROOT, 'test/fixtures/cases/stories/statefulset-recreate.jsonl');
    const explain = (...args) => runCli(['explain', '-f', file, ...args]);
    const [first, second] = JSON.parse((await explain('-o', 'json')).stdout);
    expect(second.name).toBe(first.name);
    for (const name of [[], [first.name]])
      expect(JSON.parse((await explain(...name, '--uid', first.uid, '-o', 'json')).stdout)).toEqual([first]);
    expect(await explain('--uid', 'nobody')).toMatchObject({
      stdout: '',
      stderr: 'The input names no pod with the UID nobody.\n',
    });
  });

  test('a table fits its terminal, and holds no control character', () => {
    const table = formatTable(
      ['NAME', 'SUMMARY'],
      [
        ['n'.repeat(70), `\u001b]0;title\u0007\u202e${'s'.repeat(200)}`],
        ['short', null],
      ],
      60,
    );
    expect(table.split('\n').map(({ length }) => length <= 60)).toEqual([true, true, true]);
    expect(table).not.toMatch(/[^\n -~…]/);
  });

  test('with no kubeconfig, npm start says so and runs the demo, which leaves nothing behind', async () => {
    const scratch = temporaryFolder();
    const demo = await startListening(['start'], { env: { TMPDIR: scratch } });
    expect((await runCli(['select', '--pool', 'default', '--url', demo.url])).stdout).toMatch(
      /^builder-\d\n$/,
    );
    expect(demo.stderr).toContain('no kubeconfig');
    expect((await demo.kill('SIGINT')).code).toBe(0);
    expect(readdirSync(scratch)).toEqual([]);
  });

  test('the demo tells its stories', async () => {
    const demo = await startListening(['demo', '--speed', '5']);
    await expect
      .poll(() => demo.stderr)
      .toMatch(
        /builder-4 is terminating.*\/bin\/bash.*Preempted by Kueue.*rebooted.*podvigil deleted it.*podvigil pods/s,
      );

    expect((await runCli(['pods', '--url', demo.url])).stdout).toMatch(
      /^POOL +NAMESPACE +NAME +STATE.*builder-4 +terminating +deleted/s,
    );
    expect((await runCli(['explain', 'ml/train-0', '--url', demo.url])).stdout).toMatch(
      /is gone \(preempted\).*Reap:.*Timeline:.*terminating/s,
    );
    const { entries } = JSON.parse(
      (await runCli(['history', '--state', 'stuck', '-o', 'json', '--url', demo.url])).stdout,
    );
    expect(entries.map(({ pod }) => pod.name)).toEqual(['eval-0']);
  });
});

withCluster('podvigil serve', () => {
  test("with no config it serves the context's namespace, holds its folder, and answers its waiters when told to stop", async () => {
    const { kubelet, plane, folder } = await newWorld();
    const kubeconfig = join(folder, 'kubeconfig');
    writeFileSync(
      kubeconfig,
      readFileSync(plane.kubeconfig, 'utf8').replace(
        'user: admin',
        `user: admin, namespace: ${kubelet.namespace}`,
      ),
    );
    await kubelet.create('dead', status.failed({ since: 3_600_000 }));
    const serve = ['serve', '--kubeconfig', kubeconfig, '--data', folder];
    const service = await startListening(serve);
    await expect
      .poll(async () => (await service.api(`GET /v1/pods/${kubelet.namespace}/dead`)).body)
      .toMatchObject({ pool: 'default', reap: { decision: 'would-reap' } });
    expect(await runCli([...serve, '--port', '0'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('in use by another podvigil'),
    });

    const waiter = service.api(`GET /v1/pods/${kubelet.namespace}/later/wait`);
    await expect
      .poll(async () => (await service.api('GET /metrics')).body)
      .toContain('podvigil_open_waits 1');
    expect((await service.kill('SIGTERM')).code).toBe(0);
    expect((await waiter).body.outcome).toBe('timeout');
    expect(
      service.stderr
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).message),
    ).toContain('stopping');
  });

  test('data of a newer format is refused', async () => {
    const { plane, folder } = await newWorld();
    const table = new LmdbTable(folder);
    await table.put({ pk: 'default#status#only', sk: '-', version: 1, format: 99, body: {}, indexes: {} });
    await table.close();
    expect(await runCli(['serve', '--kubeconfig', plane.kubeconfig, '--data', folder])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('newer release'),
    });
  });
});
