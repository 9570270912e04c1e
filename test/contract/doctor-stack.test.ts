import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { checkStack } from '../../cli/commands/doctor/stack/doctor.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { serve } from '../e2e/aws/support/server.ts';

/** The real SDK clients, against a stand-in for an account that each test damages in one way. */

const TOKEN = 'token-3f9a1c7e5b2d';
const ROLES = ['Watcher', 'Classify', 'Reap', 'Api'];
const VPC = { VpcId: 'vpc-1', SecurityGroupIds: ['sg-mine'] };

const healthy = () => ({
  status: 'UPDATE_COMPLETE',
  quota: 1000,
  reserved: undefined,
  eksCluster: 'prod',
  vpc: undefined,
  mode: 'API',
  network: {
    endpointPublicAccess: true,
    publicAccessCidrs: ['0.0.0.0/0'],
    vpcId: 'vpc-1',
    clusterSecurityGroupId: 'sg-eks',
  },
  groups: Object.fromEntries(ROLES.map((role) => [role, ['podvigil']])),
  secrets: { tokens: JSON.stringify({ PODVIGIL_TOKEN: TOKEN }), sinks: JSON.stringify({ OPS_URL: TOKEN }) },
  waiting: { reap: 0, 'reap-dead': 0 },
  reader: 'Enabled',
  alarmTopic: 'arn:aws:sns:us-east-1:123456789012:alarms',
  topic: { SubscriptionsConfirmed: 1 },
  readyz: { status: 200 },
  denied: undefined,
});

let aws: Awaited<ReturnType<typeof serve>>;
let account = healthy();

const json = (body) => ({ body: JSON.stringify(body) });
const refusal = (type) => ({
  status: 400,
  headers: { 'x-amzn-errortype': type },
  ...json({ message: type }),
});
const xmlRefusal = (code, message = code) => ({
  status: 400,
  body: `<ErrorResponse><Error><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
});
const found = (value, body, type = 'ResourceNotFoundException') =>
  value === undefined ? refusal(type) : json(body);

function describeStack(name) {
  if (name !== 'pv') return xmlRefusal('ValidationError', `Stack with id ${name} does not exist`);
  const outputs = Object.entries({
    ...Object.fromEntries(ROLES.map((role) => [`${role}RoleArn`, `arn:aws:iam::123456789012:role/${role}`])),
    HttpApiUrl: aws.url,
    SinkVariables: 'OPS_URL',
    ...(account.alarmTopic && { AlarmTopic: account.alarmTopic }),
    ReapQueueUrl: `${aws.url}/123456789012/pv-reap`,
    ReapDeadLettersUrl: `${aws.url}/123456789012/pv-reap-dead`,
  }).map(
    ([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
  );
  const stack = `<StackStatus>${account.status}</StackStatus><Outputs>${account.status === 'ROLLBACK_COMPLETE' ? '' : outputs.join('')}</Outputs>`;
  return {
    body: `<DescribeStacksResponse><DescribeStacksResult><Stacks><member>${stack}</member></Stacks></DescribeStacksResult></DescribeStacksResponse>`,
  };
}

function describeTopic() {
  if (typeof account.topic === 'string') return xmlRefusal(account.topic);
  const entries = Object.entries(account.topic).map(
    ([key, value]) => `<entry><key>${key}</key><value>${value}</value></entry>`,
  );
  return {
    body: `<GetTopicAttributesResponse><GetTopicAttributesResult><Attributes>${entries.join('')}</Attributes></GetTopicAttributesResult></GetTopicAttributesResponse>`,
  };
}

function answer({ url, headers, body }) {
  const call = headers['x-amz-target'] ?? decodeURIComponent(url);
  if (account.denied && call.includes(account.denied)) return refusal('AccessDeniedException');
  if (call === '/readyz') return account.readyz;
  if (call === '/' && body.includes('GetTopicAttributes')) return describeTopic();
  if (call === '/') return describeStack(new URLSearchParams(body).get('StackName'));
  if (call.includes('/account-settings'))
    return json({
      AccountLimit: { ConcurrentExecutions: account.quota, UnreservedConcurrentExecutions: account.quota },
    });
  if (call.endsWith('/pv-api/concurrency')) return json({ ReservedConcurrentExecutions: account.reserved });
  if (call.endsWith('/pv-watcher/configuration'))
    return json({
      Environment: { Variables: { PODVIGIL_EKS_CLUSTER: account.eksCluster } },
      VpcConfig: account.vpc,
    });
  if (call.includes('/event-source-mappings'))
    return json({ EventSourceMappings: [{ UUID: 'u-1', State: account.reader }] });
  if (call === '/clusters/prod')
    return json({
      cluster: {
        name: 'prod',
        accessConfig: { authenticationMode: account.mode },
        resourcesVpcConfig: account.network,
      },
    });
  if (call.includes('/access-entries/')) {
    const kubernetesGroups = account.groups[call.split('/').at(-1)];
    return found(kubernetesGroups, { accessEntry: { kubernetesGroups } });
  }
  if (call.endsWith('GetSecretValue')) {
    const SecretString = account.secrets[JSON.parse(body).SecretId.replace('pv/', '')];
    return found(SecretString, { SecretString });
  }
  if (call.endsWith('GetQueueAttributes')) {
    const waiting = account.waiting[JSON.parse(body).QueueUrl.split('/pv-')[1]];
    return found(
      waiting,
      { Attributes: { QueueArn: 'arn', ApproximateNumberOfMessages: String(waiting) } },
      'QueueDoesNotExist',
    );
  }
  return refusal('ResourceNotFoundException');
}

beforeAll(async () => {
  aws = await serve(answer);
  for (const service of ['', '_SQS']) vi.stubEnv(`AWS_ENDPOINT_URL${service}`, aws.url);
});
beforeEach(() => {
  account = healthy();
});
afterAll(() => {
  vi.unstubAllEnvs();
  aws.stop();
});

test('a sound stack passes every check', async () => {
  const checks = await checkStack('pv');

  expect([...new Set(checks.map(({ name }) => name))].join(' ')).toBe(
    'stack lambda eks access secrets queues alarms watcher',
  );
  expect(checks.filter(({ status }) => status !== 'ok')).toEqual([]);
});

const { network, groups, secrets } = healthy();
const isPrivate = { ...network, endpointPublicAccess: false, endpointPrivateAccess: true };
const limited = { ...network, publicAccessCidrs: ['192.0.2.0/24'] };

const encrypted = (KmsMasterKeyId) => ({ topic: { SubscriptionsConfirmed: 1, KmsMasterKeyId } });

test.each([
  ['stack fail', { status: 'ROLLBACK_COMPLETE' }, /describe-stack-events/],
  ['stack warn', { status: 'UPDATE_ROLLBACK_COMPLETE' }, /did not go through/],
  ['lambda fail', { quota: 10 }, /starve.*request-service-quota-increase/s],
  ['lambda warn', { quota: 50 }, /request-service-quota-increase/],
  ['lambda fail', { reserved: 0 }, /delete-function-concurrency --function-name pv-api/],
  ['lambda warn', { denied: 'account-settings' }, /not checked/],
  ['eks fail', { eksCluster: 'typo' }, /no EKS cluster typo/],
  ['eks fail', { mode: 'CONFIG_MAP' }, /authenticationMode=API_AND_CONFIG_MAP/],
  ['eks fail', { network: limited }, /no fixed address.*endpointPrivateAccess=true/s],
  ['eks warn', { network: limited, vpc: VPC }, /NAT gateway's address/],
  ['eks fail', { network: isPrivate }, /is private.*securityGroups=sg-eks/s],
  ['eks warn', { network: isPrivate, vpc: VPC }, /--group-id sg-eks .* --source-group sg-mine/],
  [
    'access fail',
    { groups: { ...groups, Reap: undefined } },
    /create-access-entry .*role\/Reap --kubernetes-groups podvigil/,
  ],
  ['access fail', { groups: { ...groups, Api: ['ops'] } }, /update-access-entry .* ops podvigil/],
  ['secrets fail', { secrets: { ...secrets, tokens: TOKEN } }, /not a JSON object.*put-secret-value/s],
  ['secrets fail', { secrets: { ...secrets, sinks: undefined } }, /pv\/sinks is empty, and needs OPS_URL/],
  ['secrets fail', { secrets: { ...secrets, sinks: '{}' } }, /lacks OPS_URL/],
  ['secrets fail', { eksCluster: undefined }, /pv\/kubeconfig is empty/],
  [
    'secrets fail',
    { eksCluster: undefined, secrets: { ...secrets, kubeconfig: `token: [${TOKEN}` } },
    /cannot be used/,
  ],
  ['queues warn', { waiting: { reap: 0, 'reap-dead': 3 } }, /3 dead letters.*redrive --stack pv/s],
  ['queues warn', { waiting: { reap: 5000, 'reap-dead': 0 } }, /backlog of 5000/],
  ['queues fail', { waiting: { 'reap-dead': 0 } }, /pv-reap has been deleted/],
  ['queues fail', { reader: 'Disabled' }, /--uuid u-1 --enabled/],
  ['alarms fail', { alarmTopic: undefined }, /--param alarmTopic=/],
  ['alarms warn', { alarmTopic: 'none' }, /--param alarmTopic=/],
  ['alarms fail', { topic: 'NotFound' }, /does not exist/],
  ['alarms warn', { topic: 'AuthorizationError' }, /not checked/],
  ['alarms fail', { topic: { SubscriptionsConfirmed: 0, SubscriptionsPending: 1 } }, /aws sns subscribe/],
  ['alarms fail', encrypted('alias/aws/sns'), /set-topic-attributes/],
  ['alarms fail', encrypted('arn:aws:kms:us-east-1:123456789012:alias/aws/sns'), /set-topic-attributes/],
  ['alarms warn', encrypted('alias/ours'), /set-alarm-state/],
  [
    'watcher fail',
    { readyz: { status: 503, headers: { 'content-type': 'application/problem+json' } } },
    /not caught up.*pv-watcher/s,
  ],
  ['watcher fail', { readyz: { status: 503 } }, /answered 503.*pv-api/s],
])('%s, and says how to mend it: %j', async (expected, damage, words) => {
  Object.assign(account, damage);

  const checks = await checkStack('pv');

  const faults = checks.filter(({ fix }) => fix);
  expect(faults.map(({ name, status }) => `${name} ${status}`)).toEqual([expected]);
  expect(`${faults[0].detail}\n${faults[0].fix}`).toMatch(words);
  expect(JSON.stringify(checks)).not.toContain(TOKEN);
});

test.each([
  ['other', /no stack other in us-east-1/],
  ['', /--stack needs/],
])('the stack %j is a wrong call', async (name, message) => {
  const error = await checkStack(name).catch((thrown) => thrown);

  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});
