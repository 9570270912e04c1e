import {
  CreateEventBusCommand,
  EventBridgeClient,
  PutRuleCommand,
  PutTargetsCommand,
} from '@aws-sdk/client-eventbridge';
import { CreateTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { awsClientOptions } from '../../../shared/adapters/aws/client-options.ts';
import { hasMoto, lacksJsonPath, startMoto } from './moto.ts';
import { incidentAlert, podAlert, send, verdict } from './samples.ts';

describe.skipIf(!hasMoto)('on moto', () => {
  // Not the tests' default region: the sinks must take it from the ARN.
  const region = 'eu-west-1';
  const options = { ...awsClientOptions(60_000), region };
  let moto: Awaited<ReturnType<typeof startMoto>>;

  beforeAll(async () => {
    moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
  });
  afterAll(() => moto?.stop());

  async function createQueue(QueueName: string, Attributes?: object) {
    const sqs = new SQSClient({ ...options, useQueueUrlAsEndpoint: false });
    const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName, Attributes }));
    return {
      arn: `arn:aws:sqs:${region}:123456789012:${QueueName}`,
      async receive() {
        const { Messages = [] } = await sqs.send(
          new ReceiveMessageCommand({
            QueueUrl,
            MaxNumberOfMessages: 10,
            WaitTimeSeconds: 5,
            MessageSystemAttributeNames: ['All'],
          }),
        );
        return Messages.map(({ Body, Attributes }) => ({ ...JSON.parse(Body), Attributes }));
      },
    };
  }

  async function createTopic(Name: string) {
    const fifo = Name.endsWith('.fifo');
    const sns = new SNSClient(options);
    const queue = await createQueue(Name, fifo ? { FifoQueue: 'true' } : undefined);
    const { TopicArn } = await sns.send(
      new CreateTopicCommand({ Name, Attributes: fifo ? { FifoTopic: 'true' } : undefined }),
    );
    await sns.send(new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint: queue.arn }));
    return { settings: { type: 'sns', topicArn: TopicArn } as const, receive: queue.receive };
  }

  test('SNS delivers the event to a subscriber', async () => {
    const { settings, receive } = await createTopic('alerts');
    const alert = incidentAlert();
    expect(await send(alert, settings)).toMatchObject({ outcome: 'delivered' });

    const [message] = await receive();
    expect(message).toMatchObject({
      Subject: 'podvigil: Incident: 30 pods (oom-killed)',
      MessageAttributes: {
        type: { Value: alert.type },
        pool: { Value: 'builders' },
        cause: { Value: 'oom-killed' },
      },
    });
    expect(JSON.parse(message.Message)).toMatchObject({
      id: alert.id,
      data: { incident: 'inc_1', pods: alert.pods },
    });
  });

  test('a FIFO topic drops a retry, and groups by incident', async () => {
    const { settings, receive } = await createTopic('alerts.fifo');
    for (const status of ['opened', 'opened', 'resolved'] as const)
      await send(incidentAlert(status), settings);
    expect((await receive()).map(({ Attributes }) => Attributes)).toMatchObject([
      { MessageGroupId: 'inc_1', MessageDeduplicationId: 'inc_1-opened' },
      { MessageGroupId: 'inc_1', MessageDeduplicationId: 'inc_1-resolved' },
    ]);
  });

  test('a missing topic is tried again', async () => {
    const result = await send(podAlert(), {
      type: 'sns',
      topicArn: `arn:aws:sns:${region}:123456789012:none`,
    });
    expect(result).toEqual({ outcome: 'retry', answer: expect.stringContaining('NotFound') });
  });

  test('EventBridge delivers the event to the target of a matching rule', async ({ skip }) => {
    skip(lacksJsonPath && process.env.CI !== 'true', 'moto needs the package jsonpath-ng');
    const events = new EventBridgeClient(options);
    const queue = await createQueue('events');
    const { EventBusArn } = await events.send(new CreateEventBusCommand({ Name: 'ops' }));
    const EventPattern = JSON.stringify({ source: ['podvigil'], 'detail-type': ['dev.podvigil.pod.failed'] });
    await events.send(new PutRuleCommand({ Name: 'failed', EventBusName: 'ops', EventPattern }));
    await events.send(
      new PutTargetsCommand({
        Rule: 'failed',
        EventBusName: 'ops',
        Targets: [{ Id: 'queue', Arn: queue.arn }],
      }),
    );

    expect(await send(podAlert(), { type: 'eventbridge', eventBus: EventBusArn })).toMatchObject({
      outcome: 'delivered',
      answer: expect.stringMatching(/^accepted as [0-9a-f-]{36}$/),
    });
    expect(await queue.receive()).toMatchObject([{ detail: { id: 'evt_1', data: verdict() } }]);
  });
});
