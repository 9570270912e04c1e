import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { refuseLiteralSecrets } from '../../../infra/aws/config.mjs';
import { role } from '../../../infra/aws/roles.mjs';
import { readSettings } from '../../../infra/aws/settings.mjs';
import { attribute } from '../../../infra/aws/template.mjs';
import { parseConfig } from '../../../shared/config/load.ts';
import { loadTemplate } from '../../support/cloudformation.ts';
import { TABLE_SCHEMA } from '../../support/table-schema.ts';
import { ROOT, tool } from '../../support/tools.ts';
import { arn, functionIn, isAllowed, resolver, statementsOf } from './support/iam.ts';
import { startFunction } from './support/lambda.ts';
import { awsEnv, createService, FUNCTIONS, NOWHERE, STACK } from './support/service.ts';
import { EKS_IN_A_VPC, POOLS, REACH_THE_CLUSTER, WITH_AWS_SINKS } from './support/variants.ts';

const TOPIC = arn('sns', 'alarms');
const fresh = createService();
let packaged = {};

beforeAll(async () => {
  const noCredentials = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };
  packaged = await fresh.serverless(['package', '--param', `alarmTopic=${TOPIC}`], noCredentials);
  expect(packaged.code, packaged.output).toBe(0);
});
afterAll(fresh.remove);

const ofType = (type) =>
  Object.values(fresh.template().Resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);

describe('with no podvigil.yaml', () => {
  test('packaging needs no credentials, and says that it used the example', () => {
    expect(packaged.output).toContain('podvigil.example.yaml is packaged');
    expect(packaged.output).not.toMatch(/invalid configuration/i);
  });
});

describe('the template', () => {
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
    const mappings = ofType('AWS::Lambda::EventSourceMapping');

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

  test('retries no scheduled run, throttles the API, and expires logs', () => {
    const values = (type, key) => ofType(type).map((properties) => properties[key]);

    expect(values('AWS::Lambda::EventInvokeConfig', 'MaximumRetryAttempts')).toEqual([0, 0]);
    expect(values('AWS::ApiGatewayV2::Stage', 'DefaultRouteSettings')).toMatchObject(
      Array(2).fill({ ThrottlingRateLimit: expect.any(Number) }),
    );
    // Some regions give an account no more than this.
    for (const { ThrottlingBurstLimit } of values('AWS::ApiGatewayV2::Stage', 'DefaultRouteSettings'))
      expect(ThrottlingBurstLimit).toBeLessThanOrEqual(1250);
    expect(values('AWS::Logs::LogGroup', 'RetentionInDays')).toEqual(FUNCTIONS.map(() => 30));
  });

  test('has alarms that all tell the topic, which doctor can find', () => {
    const actions = ofType('AWS::CloudWatch::Alarm').map(({ AlarmActions }) => String(AlarmActions));

    expect(new Set(actions)).toEqual(new Set([TOPIC]));
    expect(fresh.template().Outputs.AlarmTopic).toEqual({ Value: TOPIC });
  });

  test('by default reserves no concurrency, warms no table and joins no VPC', () => {
    expect(JSON.stringify(fresh.template())).not.toMatch(/ReservedConcurrent|WarmThroughput|VpcConfig/);
    expect(new Set(ofType('AWS::Lambda::Function').map(({ MemorySize }) => MemorySize))).toEqual(
      new Set([512]),
    );
  });

  test('alarms on the throttling of every function', () => {
    const watched = ofType('AWS::CloudWatch::Alarm').filter(({ MetricName }) => MetricName === 'Throttles');

    expect(watched.map(({ Dimensions }) => Dimensions[0].Value)).toEqual(
      ofType('AWS::Lambda::Function').map(({ FunctionName }) => FunctionName),
    );
  });

  test("keeps a released stack's table and token, which an update must not replace", () => {
    const released = JSON.parse(
      readFileSync(join(ROOT, 'test/fixtures/released-stacks/155eb28.json'), 'utf8'),
    );
    const now = fresh.template();

    expect(now.Resources.Table.Properties).toEqual(released.Resources.Table.Properties);
    expect(now.Resources.TokensSecret).toEqual(released.Resources.TokensSecret);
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
});

describe('the roles', () => {
  const secret = (name) => arn('secretsmanager', `secret:${STACK}/${name}-AbCd12`);
  const whoMay = (template, action, resource) =>
    FUNCTIONS.filter((caller) => isAllowed(template, { caller, action, resource }));

  /** The roles as they are with EKS, a VPC and sinks on AWS. The soak suite packages that stack whole. */
  function eks() {
    const { functions } = loadTemplate(readFileSync(join(ROOT, 'serverless.yml'), 'utf8'));
    const [settings, config] = [
      readSettings(EKS_IN_A_VPC),
      parseConfig(WITH_AWS_SINKS, 'podvigil.yaml', { variables: {} }),
    ];
    const template = fresh.template();
    for (const [name, { access, events }] of Object.entries(functions)) {
      const queues = events.flatMap(({ sqs }) =>
        sqs ? { sqs: { arn: attribute(...sqs.arn.split('.')) } } : [],
      );
      const fn = { name: `${STACK}-${name}`, access, events: queues };
      Object.assign(template.Resources, role(name, fn, settings, config).Resources);
    }
    return template;
  }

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
    expect(whoMay(eks(), action, resource)).toEqual(callers);
  });

  test('without EKS, the kubeconfig is for those that reach the cluster, and no right is on every resource', () => {
    expect(whoMay(fresh.template(), 'secretsmanager:GetSecretValue', secret('kubeconfig'))).toEqual(
      REACH_THE_CLUSTER,
    );
    const statements = FUNCTIONS.flatMap((name) => statementsOf(fresh.template(), name));
    expect(statements.flatMap(({ Resource }) => Resource)).not.toContain('*');
  });
});

describe('the bundles', () => {
  const folderOf = (name) => join(fresh.folder, 'dist/lambda', name);

  test.skipIf(!tool('node24')).each(FUNCTIONS)('%s starts on Node 24 with its variables', async (name) => {
    const properties = functionIn(fresh.template(), name);
    const variables = resolver(fresh.template())(properties.Environment.Variables);

    const running = await startFunction(folderOf(name), properties, { ...variables, ...awsEnv(NOWHERE) });

    await running.stop();
    expect(running.output()).toBe('');
  });

  /** The packages that are read before the handler is first called. */
  function coldPackages(name) {
    const { outputs } = JSON.parse(readFileSync(`${folderOf(name)}.meta.json`, 'utf8'));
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
    (name) => {
      const heavy = coldPackages(name).filter((each) => /client-|octokit|^yaml$|^zod$/.test(each));

      expect(heavy.sort()).toEqual(['@aws-sdk/client-dynamodb', ...(name === 'api' ? ['zod'] : [])]);
    },
  );
});

describe('what packaging refuses', () => {
  const check = (text) => () =>
    refuseLiteralSecrets(
      parseConfig(`${POOLS}\n${text}`, 'podvigil.yaml', { variables: {}, deferSecrets: true }),
      'podvigil.yaml',
    );
  const checkSink = (sink) => check(`alerts: [{ name: ops, ${sink} }]`);

  test.each([
    'type: slack, url: "https://chat.example.com/services/hunter2"',
    'type: webhook, url: "https://ops:hunter2@${HOST}/"',
    'type: webhook, url: "https://example.com/?key=hunter2"',
    'type: webhook, url: "${URL}", secret: "${NEW} whsec_hunter2"',
    'type: pagerduty, routingKey: hunter2',
  ])('a secret that is written out, without quoting it: %s', (sink) => {
    expect(checkSink(sink)).toThrow('would put a secret in the bundle');
    expect(checkSink(sink)).toThrow(/^(?!.*hunter2)/s);
  });

  test("a CI system's token that is written out", () => {
    expect(check('ci: [{ name: git, type: github, token: hunter2, projects: [a/b] }]')).toThrow(
      'secret in the bundle',
    );
  });

  test.each([
    'type: slack, url: "https://chat.example.com/services/${KEY}"',
    'type: webhook, url: "https://ops:${PASSWORD}@example.com:8443/?key=${KEY}"',
    'type: alertmanager, url: "http://alertmanager.example.com:9093"',
  ])('but not %s', (sink) => {
    expect(checkSink(sink)).not.toThrow();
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
