import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { bundleFunction } from '../../../infra/aws/bundle.mjs';
import { loadForBundling } from '../../../infra/aws/config.mjs';
import { readSettings } from '../../../infra/aws/settings.mjs';
import { configFrom } from '../../../shared/config/load.ts';
import { TABLE_SCHEMA } from '../../support/table-schema.ts';
import { ROOT, tool } from '../../support/tools.ts';
import { arn, functionIn, isAllowed, statementsOf } from './support/iam.ts';
import { createService, FUNCTIONS, python, STACK } from './support/service.ts';

const POOLS = 'pools: { runners: { namespace: ci } }';
const WITH_AWS_SINKS = `${POOLS}
alerts:
  - { name: topic, type: sns, topicArn: "${arn('sns', 'ops')}" }
  - { name: bus, type: eventbridge, eventBus: ops }
`;
const EKS_IN_A_VPC = [
  'eksCluster=prod',
  'memory=1769',
  'apiConcurrency=200',
  'warmWrites=8000',
  'subnets=subnet-0a1b2c3d,subnet-0a1b2c3e',
  'securityGroups=sg-0a1b2c3d',
  `alarmTopic=${arn('sns', 'alarms')}`,
].flatMap((param) => ['--param', param]);
const REACH_THE_CLUSTER = ['watcher', 'classify', 'reap', 'api'];

const fresh = createService();
const eks = createService(WITH_AWS_SINKS);
let packaged = {};

beforeAll(async () => {
  packaged = await fresh.serverless(['package'], { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' });
  expect(packaged.code, packaged.output).toBe(0);
  const { code, output } = await eks.serverless(['package', ...EKS_IN_A_VPC]);
  expect(code, output).toBe(0);
});

afterAll(() => {
  fresh.remove();
  eks.remove();
});

const ofType = (service, type) =>
  Object.values(service.template().Resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);

describe('with no podvigil.yaml', () => {
  test('packaging needs no credentials, and says that it used the example', () => {
    expect(packaged.output).toContain('podvigil.example.yaml is packaged');
    expect(packaged.output).not.toMatch(/invalid configuration/i);
  });

  test('a deploy is refused, from the source or from that package', async () => {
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

  test('has the table that the code expects, and keeps it', () => {
    expect(fresh.template().Resources.Table).toMatchObject({
      DeletionPolicy: 'RetainExceptOnCreate',
      UpdateReplacePolicy: 'Retain',
      Properties: {
        ...TABLE_SCHEMA,
        TimeToLiveSpecification: { AttributeName: 'ttl', Enabled: true },
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        SSESpecification: { SSEEnabled: true },
      },
    });
  });

  test('lets each consumer finish, fail in part, and set timers', () => {
    const { Resources } = fresh.template();
    const mappings = ofType(fresh, 'AWS::Lambda::EventSourceMapping');

    expect(mappings).toHaveLength(5);
    for (const { EventSourceArn, FunctionName, FunctionResponseTypes } of mappings) {
      const [queue, fn] = [EventSourceArn, FunctionName].map(
        (each) => Resources[each['Fn::GetAtt'][0]].Properties,
      );
      expect(queue.VisibilityTimeout).toBeGreaterThan(fn.Timeout);
      expect(FunctionResponseTypes).toEqual(['ReportBatchItemFailures']);
      if (fn.FunctionName.endsWith('interruptions')) continue;
      expect(queue.RedrivePolicy.maxReceiveCount * queue.VisibilityTimeout).toBeGreaterThanOrEqual(30 * 60);
      expect(fn.RecursiveLoop).toBe('Allow');
    }
  });

  test('retries no scheduled run, throttles the API, expires logs and tells the alarm topic', () => {
    const values = (type, key) => ofType(eks, type).map((properties) => properties[key]);

    expect(values('AWS::Lambda::EventInvokeConfig', 'MaximumRetryAttempts')).toEqual([0, 0]);
    expect(values('AWS::ApiGatewayV2::Stage', 'DefaultRouteSettings')).toMatchObject(
      Array(2).fill({ ThrottlingRateLimit: expect.any(Number) }),
    );
    expect(values('AWS::Logs::LogGroup', 'RetentionInDays')).toEqual(FUNCTIONS.map(() => 30));
    expect(new Set(values('AWS::CloudWatch::Alarm', 'AlarmActions').map(String))).toEqual(
      new Set([arn('sns', 'alarms')]),
    );
  });

  test('alarms on the throttling of every function', () => {
    const watched = ofType(fresh, 'AWS::CloudWatch::Alarm').filter(
      ({ MetricName }) => MetricName === 'Throttles',
    );

    expect(watched.map(({ Dimensions }) => Dimensions[0].Value)).toEqual(
      ofType(fresh, 'AWS::Lambda::Function').map(({ FunctionName }) => FunctionName),
    );
  });

  test('reserves concurrency and warms the table only when asked to', () => {
    expect(JSON.stringify(fresh.template())).not.toMatch(/ReservedConcurrent|WarmThroughput/);
    expect(functionIn(eks.template(), 'api').ReservedConcurrentExecutions).toBe(200);
    const [table] = ofType(eks, 'AWS::DynamoDB::Table');
    for (const part of [table, ...table.GlobalSecondaryIndexes])
      expect(part.WarmThroughput).toEqual({ WriteUnitsPerSecond: 8000 });
  });

  test("keeps a released stack's table and token, which an update must not replace", () => {
    const released = JSON.parse(
      readFileSync(join(ROOT, 'test/fixtures/released-stacks/155eb28.json'), 'utf8'),
    );
    const now = fresh.template();

    expect(now.Resources.Table.Properties).toEqual(released.Resources.Table.Properties);
    expect(now.Resources.TokensSecret).toEqual(released.Resources.TokensSecret);
  });

  test('gives more memory to the two functions that hold whole pools', () => {
    const sizes = (service) => FUNCTIONS.map((name) => functionIn(service.template(), name).MemorySize);

    expect(sizes(fresh)).toEqual(FUNCTIONS.map(() => 512));
    expect(sizes(eks)).toEqual(FUNCTIONS.map((name) => (name === 'watcher' || name === 'api' ? 1769 : 512)));
  });

  test('gives out the URL, the table, the queues and the roles', () => {
    expect(Object.keys(fresh.template().Outputs)).toEqual(
      expect.arrayContaining([
        'HttpApiUrl',
        'TableName',
        'ReapQueueUrl',
        'AlertsDeadLettersUrl',
        'WatcherRoleArn',
      ]),
    );
  });

  test('puts in the VPC only the functions that reach the cluster or a CI system', () => {
    const inVpc = (service) => FUNCTIONS.filter((name) => functionIn(service.template(), name).VpcConfig);

    expect(inVpc(eks).sort()).toEqual([...REACH_THE_CLUSTER, 'ci'].sort());
    expect(inVpc(fresh)).toEqual([]);
  });
});

describe('the roles', () => {
  const secret = (name) => arn('secretsmanager', `secret:${STACK}/${name}-AbCd12`);
  const whoMay = (service, action, resource) =>
    FUNCTIONS.filter((caller) => isAllowed(service.template(), { caller, action, resource }));

  test.each([
    [
      'dynamodb:PutItem',
      arn('dynamodb', 'table/table'),
      ['watcher', 'classify', 'reap', 'notify', 'ci', 'api'],
    ],
    ['dynamodb:DeleteItem', arn('dynamodb', 'table/table'), []],
    ['dynamodb:GetItem', arn('dynamodb', 'table/another'), []],
    ['sqs:SendMessage', arn('sqs', `${STACK}-reap`), ['classify', 'reap', 'ci', 'api', 'sweep']],
    ['sqs:ReceiveMessage', arn('sqs', `${STACK}-alerts`), ['notify']],
    ['sqs:ChangeMessageVisibility', arn('sqs', `${STACK}-observations`), ['classify']],
    ['sqs:ReceiveMessage', arn('sqs', `${STACK}-interruptions`), ['interruptions']],
    ['autoscaling:CompleteLifecycleAction', '*', []],
    ['secretsmanager:GetSecretValue', secret('tokens'), ['api']],
    ['secretsmanager:GetSecretValue', secret('sinks'), ['notify']],
    ['secretsmanager:GetSecretValue', secret('ci'), ['ci']],
    ['secretsmanager:GetSecretValue', secret('kubeconfig'), []],
    ['eks:DescribeCluster', arn('eks', 'cluster/prod'), REACH_THE_CLUSTER],
    ['execute-api:ManageConnections', arn('execute-api', 'sockets123/dev/POST/@connections/a='), ['notify']],
    ['execute-api:ManageConnections', arn('execute-api', 'another/dev/POST/@connections/a='), []],
    ['sns:Publish', arn('sns', 'ops'), ['notify']],
    ['sns:Publish', arn('sns', 'another'), []],
    ['events:PutEvents', arn('events', 'event-bus/ops'), ['notify']],
    ['events:PutEvents', arn('events', 'event-bus/default'), []],
  ])('%s on %s is for %j', (action, resource, callers) => {
    expect(whoMay(eks, action, resource)).toEqual(callers);
  });

  test('without EKS, the kubeconfig is for those that reach the cluster, and no right is on every resource', () => {
    expect(whoMay(fresh, 'secretsmanager:GetSecretValue', secret('kubeconfig'))).toEqual(REACH_THE_CLUSTER);
    const statements = FUNCTIONS.flatMap((name) => statementsOf(fresh.template(), name));
    expect(statements.flatMap(({ Resource }) => Resource)).not.toContain('*');
  });
});

describe('the bundles', () => {
  /** The packages that are read before the handler is first called. */
  async function coldPackages(name) {
    const config = configFrom({ pools: { runners: { namespace: 'ci' } } });
    const { outputs } = await bundleFunction(name, join(fresh.folder, 'bundles', name), config);
    const files = new Set(Object.keys(outputs).filter((file) => file.endsWith(`${name}/index.mjs`)));
    for (const file of files)
      for (const { path, kind, external } of outputs[file].imports)
        if (kind === 'import-statement' && !external) files.add(path);
    const inputs = [...files].flatMap((file) => Object.keys(outputs[file].inputs));
    return [
      ...new Set(inputs.flatMap((input) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(input)?.[1] ?? [])),
    ];
  }

  test.each(FUNCTIONS)(
    'a cold %s loads no client but that of DynamoDB, and no parser it can spare',
    async (name) => {
      const heavy = (await coldPackages(name)).filter((each) => /client-|octokit|^yaml$|^zod$/.test(each));

      expect(heavy.sort()).toEqual(['@aws-sdk/client-dynamodb', ...(name === 'api' ? ['zod'] : [])]);
    },
  );
});

describe('what packaging refuses', () => {
  const load = (sink) => {
    const file = join(fresh.folder, 'candidate.yaml');
    writeFileSync(file, `${POOLS}\nalerts: [{ name: ops, ${sink} }]`);
    return loadForBundling(file, {}, join(fresh.folder, 'loader'));
  };

  test('a wrong config, with its line', async () => {
    const service = createService(`${POOLS}\nhistroyFor: 1d`);
    onTestFinished(service.remove);

    const { code, output } = await service.serverless(['package']);

    expect(code).toBe(1);
    expect(output).toMatch(/podvigil\.yaml:2: .*historyFor/);
  });

  test.each([
    'type: slack, url: "https://chat.example.com/services/hunter2"',
    'type: webhook, url: "https://ops:hunter2@${HOST}/"',
    'type: webhook, url: "https://example.com/?key=hunter2"',
    'type: webhook, url: "${URL}", secret: "${NEW} whsec_hunter2"',
    'type: pagerduty, routingKey: hunter2',
  ])('a secret that is written out, without quoting it: %s', async (sink) => {
    const { message } = await load(sink).catch((error) => error);

    expect(message).toContain('would put a secret in the bundle');
    expect(message).not.toContain('hunter2');
  });

  test("a CI system's token that is written out", async () => {
    const file = join(fresh.folder, 'candidate.yaml');
    writeFileSync(file, `${POOLS}\nci: [{ name: git, type: github, token: hunter2, projects: [a/b] }]`);

    await expect(loadForBundling(file, {}, join(fresh.folder, 'loader'))).rejects.toThrow(
      'secret in the bundle',
    );
  });

  test.each([
    'type: slack, url: "https://chat.example.com/services/${KEY}"',
    'type: webhook, url: "https://ops:${PASSWORD}@example.com:8443/?key=${KEY}"',
    'type: alertmanager, url: "http://alertmanager.example.com:9093"',
  ])('but not %s', async (sink) => {
    expect((await load(sink)).alerts).toHaveLength(1);
  });

  test.each([
    [{ subnets: 'subnet-0a1b2c3d' }, /both/],
    [{ eksCluster: arn('eks', 'cluster/prod') }, /not its ARN/],
    [{ alarmTopic: 'alarms' }, /ARN of an SNS topic/],
    [{ memory: '2G' }, /megabytes/],
    [{ memory: 128 }, /from 512/],
    [{ apiConcurrency: 0 }, /apiConcurrency must be a whole number from 1/],
    [{ warmWrites: '4k' }, /warmWrites must be/],
  ])('the parameters %j', (params, message) => {
    expect(() => readSettings(params)).toThrow(message);
  });
});
