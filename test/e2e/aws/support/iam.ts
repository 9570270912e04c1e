import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { serve } from './server.ts';
import { STACK } from './service.ts';

/** Reads AWS calls as IAM would, and checks them against the roles of a template. */

export const arn = (service, resource) => `arn:aws:${service}:us-east-1:123456789012:${resource}`;

const PSEUDO = {
  'AWS::Partition': 'aws',
  'AWS::Region': 'us-east-1',
  'AWS::AccountId': '123456789012',
  'AWS::StackName': STACK,
  // No test may reach the real name.
  'AWS::URLSuffix': 'invalid',
  WebsocketsApi: 'sockets123',
};

/** Fills in the references that roles and environments use. Any other is an error, not a guess. */
export function resolver(template, { table = 'table', sqsUrl = 'http://127.0.0.1:9' } = {}) {
  function named(name) {
    if (name in PSEUDO) return PSEUDO[name];
    const [id, attribute] = name.split('.');
    const { Type, Properties } = template.Resources[id];
    if (Type === 'AWS::DynamoDB::Table') return attribute ? arn('dynamodb', `table/${table}`) : table;
    if (Type !== 'AWS::SQS::Queue') throw new Error(`cannot resolve ${name}`);
    const queue = resolve(Properties.QueueName);
    return attribute ? arn('sqs', queue) : `${sqsUrl}/123456789012/${queue}`;
  }
  function resolve(value) {
    if (typeof value !== 'object') return value;
    if (Array.isArray(value)) return value.map(resolve);
    if (value.Ref) return named(value.Ref);
    if (value['Fn::GetAtt']) return named(value['Fn::GetAtt'].join('.'));
    if (value['Fn::Sub']) return value['Fn::Sub'].replace(/\$\{(.+?)\}/g, (_, name) => named(name));
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, resolve(each)]));
  }
  return resolve;
}

export const functionIn = (template, name) =>
  template.Resources[`${name[0].toUpperCase()}${name.slice(1)}LambdaFunction`].Properties;

/** The statements of the role that the template gives this function. */
export function statementsOf(template, name) {
  const [, role] = /\$\{(\w+)\.Arn\}/.exec(functionIn(template, name).Role['Fn::Sub']);
  return template.Resources[role].Properties.Policies.flatMap(
    ({ PolicyDocument }) => PolicyDocument.Statement,
  );
}

const matches = (patterns, text) =>
  patterns.some((pattern) =>
    new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*').replaceAll('?', '.')}$`).test(text),
  );

export function isAllowed(template, { caller, action, resource }, names = {}) {
  const effects = resolver(
    template,
    names,
  )(statementsOf(template, caller))
    .filter(({ Action, Resource }) => matches(Action, action) && matches(Resource, resource))
    .map(({ Effect }) => Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}

const RESOURCES = {
  dynamodb: ({ TableName, IndexName, RequestItems }) =>
    (TableName ? [TableName] : Object.keys(RequestItems)).map((table) =>
      arn('dynamodb', `table/${table}${IndexName ? `/index/${IndexName}` : ''}`),
    ),
  sqs: ({ QueueUrl }) => [arn('sqs', QueueUrl.split('/').at(-1))],
  secretsmanager: ({ SecretId }) => [arn('secretsmanager', `secret:${SecretId}-AbCd12`)],
  sns: ({ TopicArn }) => [TopicArn],
  events: ({ Entries }) =>
    Entries.map(({ EventBusName: bus }) =>
      bus.startsWith('arn:') ? bus : arn('events', `event-bus/${bus}`),
    ),
};

/** The access key says who calls. A service that is not known here needs `*`, which no role grants. */
function callsIn({ headers, body }) {
  const [, caller, service] = /Credential=(\w+)\/\d+\/[\w-]+\/(\w+)\//.exec(headers.authorization);
  const target = headers['x-amz-target'];
  const input = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
  const operation = target?.split('.').at(-1) ?? input.Action;
  const action = `${service}:${service === 'sqs' ? operation.replace(/Batch$/, '') : operation}`;
  return (RESOURCES[service]?.(input) ?? ['*']).map((resource) => ({ caller, action, resource }));
}

/** Passes each request on to `upstream`, and keeps what it asked for. */
export async function startRecorder(upstream) {
  const calls = new Map();
  const server = await serve(async (incoming) => {
    let asked = [{ caller: 'api', action: `unreadable: ${incoming.url}`, resource: '*' }];
    try {
      asked = callsIn(incoming);
    } finally {
      for (const call of asked) calls.set(JSON.stringify(call), call);
    }
    const { url, method, headers, body } = incoming;
    const response = await new Promise((resolve, reject) =>
      request(`${upstream}${url}`, { method, headers, signal: AbortSignal.timeout(30_000) }, resolve)
        .on('error', reject)
        .end(body),
    );
    return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
  });
  return { ...server, calls: () => [...calls.values()] };
}
