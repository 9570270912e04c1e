import {
  DeleteMessageBatchCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import type { SQSEvent } from 'aws-lambda';
import { backOff, SECOND, sleep } from '../../lib/time.ts';
import type { HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { QueueHandler } from '../../ports/invocation.ts';
import { invocation } from '../../ports/invocation.ts';
import type { Log } from '../../ports/log.ts';
import type { QueueName } from '../../ports/queue.ts';
import { QUEUE_NAMES } from '../../ports/queue.ts';
import { type AwsNames, awsBackend } from './backend.ts';
import { awsClientOptions } from './client-options.ts';
import { withEarlyRetries } from './early-retry.ts';

const LONG_POLL_SECONDS = 10;
const BATCHES_AT_ONCE: Record<QueueName, number> = { observations: 16, reap: 8, alerts: 64, ci: 2 };

/** DynamoDB and SQS, polled from this process as Lambda's event source would. */
export function sqsBackend(names: AwsNames, clock: Clock, log: Log): HostedBackend {
  return {
    ...awsBackend(names, clock),
    sweepEveryMs: 2 * SECOND,
    consume: (handlers, signal) =>
      pollQueues(
        QUEUE_NAMES.filter((name) => names.queueUrls[name]).map((name) => ({
          name,
          url: names.queueUrls[name],
          handler: handlers[name],
          batchesAtOnce: BATCHES_AT_ONCE[name],
        })),
        log,
        signal,
      ),
  };
}

interface PolledQueue {
  name: string;
  url: string;
  handler: QueueHandler;
  batchesAtOnce: number;
}

/** Hands batches to the handlers until the signal fires, and resolves once those under way are done. */
export async function pollQueues(
  queues: PolledQueue[],
  log: Log,
  signal: AbortSignal,
  region?: string,
): Promise<void> {
  const client = new SQSClient({
    ...awsClientOptions((LONG_POLL_SECONDS + 10) * SECOND),
    ...(region && { region }),
  });
  await Promise.all(
    queues.map((queue) => {
      const handler = withEarlyRetries(queue.handler, { url: queue.url, region }, log);
      return poll({ ...queue, handler, client, log }, signal);
    }),
  );
  client.destroy();
}

type Poller = PolledQueue & { client: SQSClient; log: Log };

async function poll(poller: Poller, signal: AbortSignal): Promise<void> {
  const { client, log, name: queue, url } = poller;
  const running = new Set<Promise<void>>();
  let failures = 0;
  while (!signal.aborted) {
    try {
      const { Messages = [] } = await client.send(
        new ReceiveMessageCommand({
          QueueUrl: url,
          MaxNumberOfMessages: 10,
          WaitTimeSeconds: LONG_POLL_SECONDS,
          MessageSystemAttributeNames: ['ApproximateReceiveCount'],
        }),
        { abortSignal: signal },
      );
      failures = 0;
      if (Messages.length === 0) continue;
      const run = handle(poller, Messages).then(() => void running.delete(run));
      running.add(run);
      if (running.size >= poller.batchesAtOnce) await Promise.race(running);
    } catch (error) {
      if (signal.aborted) break;
      log.warn('cannot read a queue', { queue }, error);
      await sleep(backOff(failures++, 200, 20 * SECOND), signal);
    }
  }
  await Promise.all(running);
}

/** A message that is not deleted comes back after the queue's visibility timeout. */
async function handle(
  { client, log, name: queue, url, handler }: Poller,
  messages: Message[],
): Promise<void> {
  try {
    const Records = messages.map(({ Body = '', ReceiptHandle, Attributes }, i) => ({
      messageId: String(i),
      body: Body,
      receiptHandle: ReceiptHandle,
      attributes: Attributes,
      eventSource: 'aws:sqs',
    }));
    const { batchItemFailures } = await handler({ Records } as SQSEvent, invocation());
    const Entries = Records.filter(
      ({ messageId }) => !batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === messageId),
    ).map(({ messageId, receiptHandle }) => ({ Id: messageId, ReceiptHandle: receiptHandle }));
    if (Entries.length > 0) await client.send(new DeleteMessageBatchCommand({ QueueUrl: url, Entries }));
  } catch (error) {
    log.warn('a batch will be handled again', { queue }, error);
  }
}
