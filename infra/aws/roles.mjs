import { QUEUES } from './queues.mjs';
import { secretArn, secretName } from './secrets.mjs';
import { RING_RIGHT } from './socket.mjs';
import { attribute, localArn, logicalId, sub } from './template.mjs';

/** @import { Config } from '../../shared/domain/settings/types.ts' */
/** @import { Access, LambdaFunction, Settings, Statement, Value } from './types.d.ts' */

/** Turns a function's `access` in serverless.yml into its role, and the settings that go with it. */

export const ACCESS_SCHEMA = {
  type: 'object',
  properties: {
    table: { enum: ['read', 'write'] },
    sends: { type: 'array', items: { enum: QUEUES } },
    cluster: { type: 'boolean' },
    network: { type: 'boolean' },
    secret: { enum: ['tokens', 'sinks', 'ci'] },
    publishes: { type: 'boolean' },
    rings: { type: 'boolean' },
  },
  required: ['table', 'sends'],
  additionalProperties: false,
};

const NETWORK_INTERFACES = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** @param {string[]} Action @param {Value[]} Resource @returns {Statement[]} */
const allow = (Action, Resource) => (Resource.length > 0 ? [{ Effect: 'Allow', Action, Resource }] : []);

/** @param {Access} access */
const tableRights = ({ table }) => [
  ...allow(
    ['dynamodb:GetItem', 'dynamodb:BatchGetItem', ...(table === 'write' ? ['dynamodb:PutItem'] : [])],
    [attribute('Table', 'Arn')],
  ),
  ...allow(['dynamodb:Query'], [attribute('Table', 'Arn'), sub('${Table.Arn}/index/*')]),
];

/** @param {Access} access @param {LambdaFunction['events']} events */
const queueRights = ({ sends }, events) => [
  // This is also the action that SendMessageBatch is checked against.
  ...allow(
    ['sqs:SendMessage'],
    sends.map((name) => attribute(logicalId(name, 'Queue'), 'Arn')),
  ),
  // Lambda's poller acts as the function, which itself brings a failed message back early.
  ...allow(
    ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ChangeMessageVisibility'],
    events.flatMap(({ sqs }) => sqs?.arn ?? []),
  ),
];

/** @param {string | undefined} name */
const secretRights = (name) => allow(['secretsmanager:GetSecretValue'], name ? [secretArn(name)] : []);

/** @param {Settings} settings */
const clusterRights = ({ eksCluster }) =>
  eksCluster
    ? allow(['eks:DescribeCluster'], [localArn('eks', `cluster/${eksCluster}`)])
    : secretRights('kubeconfig');

/** @param {Access} access */
const joinsVpc = ({ cluster, network }) => cluster || network;

/**
 * Lambda needs these on every resource to attach a function; the function's own code is denied them.
 * @returns {Statement[]}
 */
const vpcRights = () => [
  ...allow(NETWORK_INTERFACES, ['*']),
  {
    Effect: 'Deny',
    Action: NETWORK_INTERFACES,
    Resource: ['*'],
    Condition: { ArnLike: { 'lambda:SourceFunctionArn': localArn('lambda', 'function:*') } },
  },
];

/** @param {Config} config */
function publishRights({ alerts }) {
  /** @param {'topicArn' | 'eventBus'} setting */
  const all = (setting) => [...new Set(alerts.flatMap((sink) => sink[setting] ?? []))];
  /** @param {string} bus */
  const busArn = (bus) => (bus.startsWith('arn:') ? bus : localArn('events', `event-bus/${bus}`));
  return [
    ...allow(['sns:Publish'], all('topicArn')),
    ...allow(['events:PutEvents'], all('eventBus').map(busArn)),
  ];
}

/**
 * The role's part of the template. `name` is the key in serverless.yml, and `fn.name` the name on Lambda.
 * @param {string} name @param {LambdaFunction} fn @param {Settings} settings @param {Config} config
 */
export function role(name, fn, settings, config) {
  const { access, events } = fn;
  const id = logicalId(name, 'Role');
  const Statement = [
    ...allow(
      ['logs:CreateLogStream', 'logs:PutLogEvents'],
      [localArn('logs', `log-group:/aws/lambda/${fn.name}:*`)],
    ),
    ...tableRights(access),
    ...queueRights(access, events),
    ...secretRights(access.secret),
    ...(access.cluster ? clusterRights(settings) : []),
    ...(joinsVpc(access) && settings.vpc ? vpcRights() : []),
    ...(access.publishes ? publishRights(config) : []),
    ...(access.rings ? [RING_RIGHT] : []),
  ];
  const trust = { Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' };
  return {
    Resources: {
      [id]: {
        Type: 'AWS::IAM::Role',
        Properties: {
          AssumeRolePolicyDocument: { Version: '2012-10-17', Statement: [trust] },
          Policies: [{ PolicyName: name, PolicyDocument: { Version: '2012-10-17', Statement } }],
        },
      },
    },
    Outputs: { [`${id}Arn`]: { Value: attribute(id, 'Arn') } },
  };
}

/**
 * What the function must be told in order to use its role.
 * @param {string} name @param {LambdaFunction} fn @param {Settings} settings
 */
export function wiring(name, { access, environment }, { eksCluster, vpc }) {
  const cluster = eksCluster
    ? { PODVIGIL_EKS_CLUSTER: eksCluster }
    : { PODVIGIL_KUBECONFIG_SECRET: secretName('kubeconfig') };
  return {
    // Given a name or a GetAtt, serverless adds a DependsOn that cfn-lint calls redundant.
    role: sub(`\${${logicalId(name, 'Role')}.Arn}`),
    environment: {
      ...environment,
      ...(access.cluster && cluster),
      // Only the watcher's build stamp reads this: a watcher in the old network must give way too.
      ...(name === 'watcher' && vpc && { PODVIGIL_NETWORK: Object.values(vpc).join() }),
      ...(access.secret && { PODVIGIL_SECRET: secretName(access.secret) }),
    },
    ...(joinsVpc(access) && vpc && { vpc }),
  };
}
