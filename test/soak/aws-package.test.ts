import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { functionIn } from '../e2e/aws/support/iam.ts';
import { createService, FUNCTIONS, python } from '../e2e/aws/support/service.ts';
import { EKS_IN_A_VPC, POOLS, REACH_THE_CLUSTER, WITH_AWS_SINKS } from '../e2e/aws/support/variants.ts';
import { ROOT, tool } from '../support/tools.ts';

const fresh = createService();
const eks = createService(WITH_AWS_SINKS);

beforeAll(async () => {
  const params = Object.entries(EKS_IN_A_VPC).flatMap((param) => ['--param', param.join('=')]);
  const runs = [fresh.serverless(['package']), eks.serverless(['package', ...params])];
  for (const { code, output } of await Promise.all(runs)) expect(code, output).toBe(0);
});

afterAll(() => {
  fresh.remove();
  eks.remove();
});

describe('the template', () => {
  test.skipIf(!tool('cfn-lint'))(
    'passes cfn-lint, with a kubeconfig and with EKS in a VPC, as does the small one',
    async () => {
      const main = 'from cfnlint.runner import main; main()';

      expect(
        await python(
          '-W',
          'ignore',
          '-c',
          main,
          fresh.templateFile,
          eks.templateFile,
          join(ROOT, 'infra/aws/interruptions.yml'),
        ),
      ).toEqual({
        code: 0,
        output: '',
      });
    },
  );

  test('reserves concurrency and warms the table when asked to', () => {
    expect(functionIn(eks.template(), 'api').ReservedConcurrentExecutions).toBe(200);
    const table = eks.template().Resources.Table.Properties;
    for (const part of [table, ...table.GlobalSecondaryIndexes])
      expect(part.WarmThroughput).toEqual({ WriteUnitsPerSecond: 8000 });
  });

  test('gives more memory to the two functions that hold whole pools', () => {
    expect(FUNCTIONS.map((name) => functionIn(eks.template(), name).MemorySize)).toEqual(
      FUNCTIONS.map((name) => (name === 'watcher' || name === 'api' ? 1769 : 512)),
    );
  });

  test('puts in the VPC only the functions that reach the cluster or a CI system', () => {
    expect(FUNCTIONS.filter((name) => functionIn(eks.template(), name).VpcConfig).sort()).toEqual(
      [...REACH_THE_CLUSTER, 'ci'].sort(),
    );
  });
});

describe('what is refused', () => {
  test('a deploy with no podvigil.yaml, from the source or from that package', async () => {
    const empty = createService();
    onTestFinished(empty.remove);

    expect(await empty.serverless(['deploy'])).toMatchObject({
      code: 1,
      output: expect.stringContaining('There is no podvigil.yaml to deploy'),
    });
    expect(await fresh.serverless(['deploy', '--package', '.serverless'])).toMatchObject({
      code: 1,
      output: expect.stringContaining('This package holds the example config'),
    });
  });

  test('a deploy whose alarms would tell nobody', async () => {
    const service = createService(POOLS);
    onTestFinished(service.remove);

    expect(await service.serverless(['deploy'])).toMatchObject({
      code: 1,
      output: expect.stringContaining('Set the parameter alarmTopic'),
    });
  });

  test('a wrong config, with its line', async () => {
    const service = createService(`${POOLS}\nhistroyFor: 1d`);
    onTestFinished(service.remove);

    const { code, output } = await service.serverless(['package']);

    expect(code).toBe(1);
    expect(output).toMatch(/podvigil\.yaml:2: .*historyFor/);
  });

  test('a secret that is written out', async () => {
    const service = createService(`${POOLS}\nalerts: [{ name: ops, type: pagerduty, routingKey: hunter2 }]`);
    onTestFinished(service.remove);

    expect(await service.serverless(['package'])).toMatchObject({
      code: 1,
      output: expect.stringContaining('would put a secret in the bundle'),
    });
  });
});
