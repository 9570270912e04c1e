import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { sleep } from '../../../../shared/lib/time.ts';
import { tool } from '../../../support/tools.ts';
import { arn } from './iam.ts';

/** What Lambda does around a function: a Node 24 process, the events it is sent, and the SQS poller. */

const RUNTIME = fileURLToPath(new URL('runtime.mjs', import.meta.url));

export async function startFunction(folder, { Handler, Timeout }, env) {
  const child = fork(RUNTIME, [Handler], {
    execPath: tool('node24'),
    execArgv: [],
    cwd: folder,
    env,
    silent: true,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => {
      output += chunk;
    });
  const waiting = new Map();
  const closed = once(child, 'close');
  const died = closed.then(() => Promise.reject(new Error(`the function exited:\n${output}`)));
  await Promise.race([once(child, 'message'), died]);
  child.on('message', (reply) => waiting.get(reply.id)(reply));

  return {
    output: () => output,
    async invoke(event, timeoutMs = Timeout * 1000) {
      const id = randomUUID();
      child.send({ id, event, timeoutMs });
      const { json, error } = await Promise.race([new Promise((resolve) => waiting.set(id, resolve)), died]);
      if (error) throw new Error(error);
      return JSON.parse(json);
    },
    async stop() {
      child.kill('SIGKILL');
      await closed;
    },
  };
}

export const scheduledEvent = () => ({
  version: '0',
  id: randomUUID(),
  'detail-type': 'Scheduled Event',
  source: 'aws.events',
  account: '123456789012',
  time: new Date().toISOString(),
  region: 'us-east-1',
  resources: [arn('events', 'rule/every-minute')],
  detail: {},
});

export function httpEvent(method, target, token = undefined, body = undefined) {
  const domainName = 'abcdef1234.execute-api.us-east-1.amazonaws.com';
  const [path, query = ''] = target.split('?');
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath: path,
    rawQueryString: query,
    headers: {
      host: domainName,
      'x-forwarded-proto': 'https',
      ...(token !== undefined && { authorization: `Bearer ${token}` }),
      ...(body && { 'content-type': 'application/json' }),
    },
    ...(query && { queryStringParameters: Object.fromEntries(new URLSearchParams(query)) }),
    requestContext: {
      accountId: '123456789012',
      apiId: 'abcdef1234',
      domainName,
      domainPrefix: 'abcdef1234',
      http: { method, path, protocol: 'HTTP/1.1', sourceIp: '192.0.2.1', userAgent: 'test' },
      requestId: randomUUID(),
      routeKey: '$default',
      stage: '$default',
      timeEpoch: Date.now(),
    },
    ...(body && { body: JSON.stringify(body) }),
    isBase64Encoded: false,
  };
}

export const sqsEvent = (eventSourceARN, messages) => ({
  Records: messages.map((message) => ({
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    attributes: message.Attributes,
    messageAttributes: {},
    md5OfBody: message.MD5OfBody,
    eventSource: 'aws:sqs',
    eventSourceARN,
    awsRegion: 'us-east-1',
  })),
});

/** Feeds a queue to a function until the signal fires. Resolves with the bodies of the messages that failed. */
export async function poll(sqs, QueueUrl, { EventSourceArn, BatchSize }, fn, signal) {
  const failed = [];
  while (!signal.aborted) {
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({
        QueueUrl,
        MaxNumberOfMessages: BatchSize,
        MessageSystemAttributeNames: ['All'],
      }),
    );
    if (Messages.length === 0) {
      await sleep(200, signal);
      continue;
    }
    const { batchItemFailures } = await fn.invoke(sqsEvent(EventSourceArn, Messages));
    for (const { MessageId, ReceiptHandle, Body } of Messages) {
      if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === MessageId)) failed.push(Body);
      else await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
  }
  return failed;
}
