import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LambdaClient, ListFunctionsCommand } from '@aws-sdk/client-lambda';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../shared/lib/version.ts';
import { arn } from '../e2e/aws/support/iam.ts';
import { startMoto } from '../e2e/aws/support/moto.ts';
import { awsEnv, createService, FUNCTIONS, python, STACK } from '../e2e/aws/support/service.ts';
import { POOLS } from '../e2e/aws/support/variants.ts';
import { helm } from '../e2e/chart/helm.ts';
import { temporaryFolder } from '../support/cli.ts';
import { execute } from '../support/deploy.ts';
import { ROOT, tool } from '../support/tools.ts';

const IMAGE = 'registry.example.com/acme/podvigil';
const [PACKAGE, CHART, ZIPS] = [
  `podvigil-${VERSION}.tgz`,
  `podvigil-chart-${VERSION}.tgz`,
  `podvigil-stack-${VERSION}.zip`,
];
const released = (name = '') => join(ROOT, 'release', name);

describe.skipIf(!tool('helm') || !tool('moto_server'))('npm run release', () => {
  beforeAll(async () => {
    const { folder, remove } = createService(POOLS);
    const params = [`config=${join(folder, 'podvigil.yaml')}`, `alarmTopic=${arn('sns', 'alarms')}`];
    const args = ['--tag', `v${VERSION}`, '--image', IMAGE, ...params.flatMap((each) => ['--param', each])];
    await execute('npm', ['run', 'release', '--', ...args], { cwd: ROOT }).finally(remove);
  });

  test('each file has its checksum', async () => {
    const { stdout } = await execute('sha256sum', ['--check', 'SHA256SUMS'], { cwd: released() });
    expect(stdout).toBe(`${PACKAGE}: OK\n${CHART}: OK\n${ZIPS}: OK\n`);
  });

  test('the package installs, and is of this version', async () => {
    const cwd = temporaryFolder();
    writeFileSync(join(cwd, 'package.json'), '{}');
    await execute('npm', ['install', '--prefer-offline', '--no-audit', released(PACKAGE)], { cwd });
    expect((await execute(join(cwd, 'node_modules/.bin/podvigil'), ['--version'])).stdout).toBe(
      `${VERSION}\n`,
    );
  });

  test('the chart runs the image that was named, at this version', async () => {
    expect((await helm(['template', released(CHART)])).stdout).toContain(`image: "${IMAGE}:${VERSION}"`);
  });

  test('the stack deploys from its zip', async () => {
    const [service, moto] = [createService(), await startMoto()];
    onTestFinished(service.remove);
    onTestFinished(moto.stop);
    await python('-m', 'zipfile', '-e', released(ZIPS), join(service.folder, 'stack'));

    const { code, output } = await service.serverless(['deploy', '--package', 'stack'], awsEnv(moto.url));

    expect(code, output).toBe(0);
    const { Functions } = await new LambdaClient({ endpoint: moto.url }).send(new ListFunctionsCommand());
    expect(Functions.map(({ FunctionName }) => FunctionName).sort()).toEqual(
      FUNCTIONS.map((name) => `${STACK}-${name}`).sort(),
    );
  });
});

test('a global install from git builds the command', async () => {
  const prefix = temporaryFolder();
  const flags = ['--global', '--install-links', '--prefer-offline', '--no-audit', '--prefix', prefix];
  await execute('npm', ['install', ...flags, `git+file://${ROOT}`], { cwd: prefix });
  expect((await execute(join(prefix, 'bin/podvigil'), ['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+/);
});
