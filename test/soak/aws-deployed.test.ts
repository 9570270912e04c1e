import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { CreateEventBusCommand, EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns';
import {
  CreateQueueCommand,
  DeleteQueueCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { redrive } from '../../cli/commands/redrive/dead-letters.ts';
import { awsClientOptions } from '../../shared/adapters/aws/client-options.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { sleep } from '../../shared/lib/time.ts';
import { failPod, grantAccess, podNames, startPod } from '../e2e/aws/support/cluster.ts';
import { arn, functionIn, isAllowed, resolver, startRecorder, statementsOf } from '../e2e/aws/support/iam.ts';
import { httpEvent, poll, scheduledEvent, sqsEvent, startFunction } from '../e2e/aws/support/lambda.ts';
import { startMoto } from '../e2e/aws/support/moto.ts';
import { serve } from '../e2e/aws/support/server.ts';
import { awsEnv, createService, FUNCTIONS, python, STACK } from '../e2e/aws/support/service.ts';
import { hasCluster, startControlPlane } from '../support/control-plane.ts';
import { ec2 } from '../support/ec2.ts';
import { tool } from '../support/tools.ts';

const CONFIG = `
pools:
  runners: { namespace: ci, selector: app=runner, reap: { mode: "on", failedAfter: 2s }, job: { url: "https://git.example.com/a/b/-/jobs/1" } }
ci:
  - { name: git, type: gitlab, url: "\${GIT_URL}", token: "\${GIT_TOKEN}", projects: [a/b] }
alerts:
  - { name: hook, type: webhook, per: pod, url: "\${OPS_URL}", secret: "\${OPS_SECRET}" }
  - { name: topic, type: sns, groupWait: 1s, topicArn: "${arn('sns', 'ops')}" }
  - { name: bus, type: eventbridge, per: pod, eventBus: ops }
`;
const CONSUMERS = {
  observations: 'classify',
  reap: 'reap',
  alerts: 'notify',
  ci: 'ci',
  interruptions: 'interruptions',
};
const GIT_TOKEN = 'git-token-5c2e9a7d';
const tokens = {
  PODVIGIL_TOKEN: 'admin-token-3f9a1c7e5b2d',
  PODVIGIL_CLIENT_TOKEN: 'client-token-8d4e6a0c1f7b',
};

describe.skipIf(!tool('moto_server') || !tool('node24') || !hasCluster)('the stack, deployed on moto', () => {
  const cleanups = [];
  const hooks = [];
  const askedOfGit = [];
  let service: ReturnType<typeof createService>;
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let recorder: Awaited<ReturnType<typeof startRecorder>>;
  let cluster: Awaited<ReturnType<typeof startControlPlane>>;
  let sqs: SQSClient;
  let sinks = {};
  let template = {};
  let names = {};

  const kept = (thing) => {
    cleanups.push(() => thing.stop());
    return thing;
  };
  const clientOf = (Client) => new Client({ ...awsClientOptions(), endpoint: moto.url });
  const queueUrl = (name) => `${moto.url}/123456789012/${STACK}-${name}`;
  const unpacked = (name) => join(service.folder, 'unpacked', name);
  const start = async (name, env = {}) => {
    const properties = functionIn(template, name);
    const variables = resolver(template, names)(properties.Environment.Variables);
    return kept(
      await startFunction(unpacked(name), properties, {
        ...variables,
        ...awsEnv(recorder.url, name),
        ...env,
      }),
    );
  };

  beforeAll(async () => {
    service = createService(CONFIG);
    cleanups.push(service.remove);
    moto = kept(await startMoto());
    recorder = kept(await startRecorder(moto.url));
    const receiver = kept(await serve((request) => hooks.push(request) && { status: 204 }));
    sinks = {
      OPS_URL: `${receiver.url}/hook-key-71c2`,
      OPS_SECRET: `whsec_${randomBytes(32).toString('base64')}`,
    };

    const git = kept(await serve((request) => askedOfGit.push(request) && { status: 404 }));

    // The secrets are in the environment, as they might be in an operator's shell.
    const deploy = await service.serverless(['deploy', '--param', `alarmTopic=${arn('sns', 'ops')}`], {
      ...awsEnv(moto.url),
      ...sinks,
      GIT_URL: git.url,
      ...tokens,
    });
    expect(deploy.code, deploy.output).toBe(0);
    template = service.template();
    const { TableNames } = await clientOf(DynamoDBClient).send(new ListTablesCommand());
    names = { table: TableNames[0], sqsUrl: recorder.url };
    for (const name of FUNCTIONS)
      await python('-m', 'zipfile', '-e', join(service.folder, `.serverless/${name}.zip`), unpacked(name));

    // moto would hand a mapped queue's messages to Docker, and only a new queue is rid of its mapping.
    sqs = clientOf(SQSClient);
    for (const name of Object.keys(CONSUMERS)) {
      await sqs.send(new DeleteQueueCommand({ QueueUrl: queueUrl(name) }));
      await sqs.send(new CreateQueueCommand({ QueueName: `${STACK}-${name}` }));
    }
    await clientOf(SNSClient).send(new CreateTopicCommand({ Name: 'ops' }));
    await clientOf(EventBridgeClient).send(new CreateEventBusCommand({ Name: 'ops' }));
    cluster = kept(await startControlPlane());
  });

  afterAll(async () => {
    vi.unstubAllEnvs();
    for (const cleanup of cleanups.reverse()) await cleanup();
  });

  test('neither the template nor a zip holds a secret', () => {
    const texts = ['unpacked', '.serverless']
      .flatMap((name) => readdirSync(join(service.folder, name), { recursive: true, withFileTypes: true }))
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
    const holds = (needle) => texts.some((text) => text.includes(needle));

    expect(holds('${OPS_SECRET}')).toBe(true);
    expect(Object.values({ ...sinks, ...tokens }).filter(holds)).toEqual([]);
  });

  test('while no token is stored, the API refuses every request', async () => {
    const api = await start('api');
    const routes = [
      ['GET', '/v1/pools'],
      ['GET', '/v1/pools/runners/select'],
      ['POST', '/v1/pools/runners/leases'],
      ['PUT', '/v1/reaper/pause'],
      ['GET', '/metrics'],
      ['GET', '/'],
    ];

    for (const [method, path] of routes)
      for (const token of [undefined, '', 'undefined', tokens.PODVIGIL_TOKEN]) {
        const { statusCode } = await api.invoke(httpEvent(method, path, token));
        expect(statusCode, `${method} ${path}`).toBe(401);
      }
    await api.stop();
    expect(recorder.calls().map(({ action }) => action)).toEqual(['secretsmanager:GetSecretValue']);
  });

  describe('with its zips running on Node 24', () => {
    const functions = {};
    const stopping = new AbortController();
    const schedule = new AbortController();
    let access = {};
    let watching: Promise<unknown[]>;
    let sweeping: Promise<unknown[]>;
    let polling: Promise<string[][]>;
    const ask = async (...request) => {
      const { statusCode, body } = await functions.api.invoke(httpEvent(...request));
      return { statusCode, ...JSON.parse(body || '{}') };
    };
    const repeat = async (invoke) => {
      const results = [];
      for (; !schedule.signal.aborted; await sleep(1000, schedule.signal)) results.push(await invoke());
      return results;
    };
    const metric = (name, key) =>
      functions[name]
        .output()
        .split('\n')
        .filter((line) => line.includes(`"${key}":`))
        .map((line) => JSON.parse(line))
        .at(-1);

    beforeAll(async () => {
      access = await grantAccess(cluster);
      // moto's CloudFormation skips secrets, so they are made here, under the template's names.
      const values = {
        TokensSecret: JSON.stringify(tokens),
        SinksSecret: JSON.stringify(sinks),
        CiSecret: JSON.stringify({ GIT_TOKEN }),
        KubeconfigSecret: access.kubeconfig,
      };
      for (const [id, SecretString] of Object.entries(values)) {
        const Name = resolver(template)(template.Resources[id].Properties.Name);
        await clientOf(SecretsManagerClient).send(new CreateSecretCommand({ Name, SecretString }));
      }
      await startPod(cluster.kube, 'doomed');
      await cluster.kube('POST', '/api/v1/nodes', {
        metadata: { name: 'spot' },
        spec: { providerID: 'aws:///us-east-1a/i-0abc' },
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      });
      await startPod(cluster.kube, 'healthy', 'spot');
      for (const name of FUNCTIONS) functions[name] = await start(name);

      const mappings = Object.values(template.Resources).filter(({ Type }) =>
        Type.endsWith('EventSourceMapping'),
      );
      polling = Promise.all(
        mappings.map(({ Properties: { FunctionName, ...mapping } }) => {
          const resolved = resolver(template)(mapping);
          const queue = resolved.EventSourceArn.split(`${STACK}-`)[1];
          const name = FunctionName['Fn::GetAtt'][0].replace('LambdaFunction', '').toLowerCase();
          return poll(sqs, queueUrl(queue), resolved, functions[name], stopping.signal);
        }),
      );
      cleanups.push(() => {
        schedule.abort();
        stopping.abort();
        return Promise.allSettled([watching, sweeping, polling]);
      });
    });

    test('the sweep reports a watcher that has not spoken, on the metric that the alarm reads', async () => {
      const { Namespace, MetricName, Dimensions } = resolver(template)(
        template.Resources.SilentWatcherAlarm.Properties,
      );

      await functions.sweep.invoke(scheduledEvent());

      const [{ Name, Value }] = Dimensions;
      await expect
        .poll(() => metric('sweep', MetricName))
        .toMatchObject({
          _aws: { CloudWatchMetrics: [{ Namespace, Dimensions: [[Name]], Metrics: [{ Name: MetricName }] }] },
          [Name]: Value,
          [MetricName]: 0,
        });
    });

    test('a failing pod reaches the webhook and is deleted, and a healthy one is leased', async () => {
      // The schedule, sped up: a watcher with this little time left stops after half of it.
      watching = repeat(() => functions.watcher.invoke(scheduledEvent(), 14_000));
      sweeping = repeat(() => functions.sweep.invoke(scheduledEvent()));
      const state = async (name) => (await ask('GET', `/v1/pods/ci/${name}`, tokens.PODVIGIL_TOKEN)).state;
      await expect.poll(() => state('doomed'), { interval: 300 }).toBe('ready');

      await failPod(cluster.kube, 'doomed');

      await expect.poll(() => podNames(cluster.kube), { interval: 300 }).toEqual(['healthy']);
      const events = () =>
        hooks.map(({ body, headers }) => new Webhook(sinks.OPS_SECRET).verify(body, headers));
      await expect.poll(() => events().map(({ type }) => type)).toContain('dev.podvigil.pod.reaped');
      expect(events().find(({ type }) => type === 'dev.podvigil.pod.failed')?.data).toMatchObject({
        name: 'doomed',
        cause: { kind: 'exit-error', exitCode: 3 },
      });
      const lease = await ask('POST', '/v1/pools/runners/leases', tokens.PODVIGIL_CLIENT_TOKEN, {
        ttl: '30s',
      });
      expect(lease).toMatchObject({ statusCode: 201, pod: { name: 'healthy' } });
      expect((await ask('PUT', '/v1/reaper/pause', tokens.PODVIGIL_CLIENT_TOKEN)).statusCode).toBe(403);
      expect((await ask('GET', '/v1/pools')).statusCode).toBe(401);
    });

    test("EC2's warning goes from its queue to the pods of its node", async () => {
      // moto fails a PutEvents that matches the stack's rules, so the event is put where they would put it.
      const MessageBody = JSON.stringify(ec2.spot('i-0abc', Date.now()));

      await sqs.send(new SendMessageCommand({ QueueUrl: queueUrl('interruptions'), MessageBody }));

      await expect
        .poll(() => ask('GET', '/v1/pods/ci/healthy', tokens.PODVIGIL_TOKEN), { interval: 500 })
        .toMatchObject({ selectable: false, risk: { reason: 'SpotInterruption' } });
    });

    test('a client that can sleep is answered at once, and its pass opens a socket', async () => {
      const event = httpEvent('GET', '/v1/pods/ci/healthy/wait?for=stopped', tokens.PODVIGIL_CLIENT_TOKEN);
      event.headers['podvigil-waiter'] = 'id=0123456789abcdef';
      const again = new URLSearchParams((await functions.api.invoke(event)).headers['podvigil-again']);
      const connect = (pass) =>
        functions.api.invoke({
          requestContext: { eventType: 'CONNECT', connectionId: 'abc=' },
          headers: { 'Sec-WebSocket-Protocol': `podvigil, ${pass}` },
        });

      expect(again.get('url')).toBe('wss://sockets123.execute-api.us-east-1.invalid/dev');
      expect((await connect(again.get('pass'))).statusCode).toBe(200);
      expect((await connect('none')).statusCode).toBe(401);
    });

    test('the watcher stops before its time is up, and the sweep sees that it caught up', async () => {
      await expect.poll(() => functions.sweep.output()).toContain('"caught_up":1');

      schedule.abort();

      await sweeping;
      expect((await watching).at(-1)).toEqual({ led: true });
      await expect.poll(() => metric('watcher', 'watcher_connected')?.watcher_connected).toBe(1);
    });

    test('told of an EKS cluster, the watcher finds it and trusts its certificate', async () => {
      const certificateAuthority = { data: readFileSync(join(cluster.folder, 'tls.crt'), 'base64') };
      const body = JSON.stringify({ cluster: { endpoint: cluster.server, certificateAuthority } });
      const eks = kept(await serve(() => ({ body })));
      const watcher = await start('watcher', { PODVIGIL_EKS_CLUSTER: 'prod', AWS_ENDPOINT_URL_EKS: eks.url });

      watcher.invoke(scheduledEvent()).catch(() => {});

      // This API server knows nothing of IAM, so its refusal is as far as a token can get.
      await expect.poll(watcher.output).toContain('the API server answered 401');
      await watcher.stop();
    });

    test('the dashboard is served from the zip', async () => {
      const page = await functions.api.invoke(httpEvent('GET', '/'));

      expect(page.statusCode).toBe(200);
      expect(page.body).toMatch(/<html/i);
    });

    test('only the poison message of a batch is reported as failed', async () => {
      const messages = [
        { MessageId: 'good', Body: '{"type":"recheck-pod","id":"unknown"}' },
        {
          MessageId: 'poison',
          Body: 'not JSON',
          ReceiptHandle: 'receipt',
          Attributes: { ApproximateReceiveCount: '1' },
        },
      ];

      const answer = await functions.classify.invoke(sqsEvent(arn('sqs', `${STACK}-observations`), messages));

      expect(answer).toEqual({ batchItemFailures: [{ itemIdentifier: 'poison' }] });
    });

    test("the CI system is asked about the failed pod's job, with the token from the stack's secret", async () => {
      await expect
        .poll(() => askedOfGit[0])
        .toMatchObject({ url: '/api/v4/projects/a%2Fb/jobs/1', headers: { 'private-token': GIT_TOKEN } });
    });

    test('no task failed, and no secret was logged', async () => {
      // The incident for SNS opens on a timer.
      await expect.poll(() => recorder.calls().map(({ action }) => action)).toContain('sns:Publish');
      stopping.abort();

      expect((await polling).flat()).toEqual([]);
      const logs = FUNCTIONS.map((name) => functions[name].output()).join('');
      expect(logs).toContain('"message":"reaped"');
      for (const secret of [...Object.values({ ...sinks, ...tokens }), access.token, GIT_TOKEN])
        expect(logs).not.toContain(secret);
    });

    test("every AWS call that was made is allowed by its function's role", () => {
      const calls = recorder.calls();

      expect(calls.filter((call) => !isAllowed(template, call, names))).toEqual([]);
      expect(new Set(calls.map(({ caller }) => caller))).toEqual(new Set(FUNCTIONS));
      expect(calls.map(({ action }) => action)).toEqual(
        expect.arrayContaining(['sns:Publish', 'events:PutEvents', 'sqs:ChangeMessageVisibility']),
      );
    });

    test('and that check fails once a role loses a right', () => {
      const weakened = structuredClone(template);
      for (const statement of statementsOf(weakened, 'classify'))
        statement.Action = statement.Action.filter((action) => action !== 'dynamodb:PutItem');

      expect(recorder.calls().filter((call) => !isAllowed(weakened, call, names))).toEqual([
        { caller: 'classify', action: 'dynamodb:PutItem', resource: arn('dynamodb', `table/${names.table}`) },
      ]);
    });
  });

  describe('redrive', () => {
    const bury = async (queue, bodies) => {
      for (const MessageBody of bodies)
        await sqs.send(new SendMessageCommand({ QueueUrl: queueUrl(`${queue}-dead`), MessageBody }));
    };
    const take = async (queue) => {
      const { Messages = [] } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl: queueUrl(queue), MaxNumberOfMessages: 10 }),
      );
      return Messages.length === 0 ? [] : [...Messages.map(({ Body }) => Body), ...(await take(queue))];
    };

    beforeAll(() => {
      vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    });

    test('moves the dead letters of one queue, or of all, each to its own queue', async () => {
      const letters = Array.from({ length: 12 }, (_, i) => `dead reap ${i}`);
      await bury('reap', letters);
      await bury('alerts', ['dead alert']);

      expect(await redrive({ stack: STACK, queue: 'reap' })).toEqual([{ queue: 'reap', moved: 12 }]);
      expect(await redrive({ stack: STACK })).toEqual([
        { queue: 'observations', moved: 0 },
        { queue: 'reap', moved: 0 },
        { queue: 'alerts', moved: 1 },
        { queue: 'ci', moved: 0 },
      ]);

      const redriven = async (queue) => (await take(queue)).filter((body) => body.startsWith('dead')).sort();
      expect(await redriven('reap')).toEqual(letters.sort());
      expect(await redriven('alerts')).toEqual(['dead alert']);
    });

    test.each([
      [{ stack: 'podvigil-prod' }, /no queue podvigil-prod-observations in us-east-1/],
      [{ stack: '' }, /--stack needs/],
    ])('refuses %j', async (options, message) => {
      const error = await redrive(options).catch((thrown) => thrown);

      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toMatch(message);
    });
  });
});
