import {
  DeleteMessageBatchCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { backOff, SECOND, sleep } from '../../lib/time.ts';
import type { HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { QueueHandler } from '../../ports/invocation.ts';
import { invocation, sqsEvent } from '../../ports/invocation.ts';
import type { Log } from '../../ports/log.ts';
import type { QueueName } from '../../ports/queue.ts';
import { QUEUE_NAMES } from '../../ports/queue.ts';
import { type AwsNames, awsBackend } from './backend.ts';
import { awsClientOptions } from './client-options.ts';

const LONG_POLL_SECONDS = 10;
const BATCHES_AT_ONCE: Record<QueueName, number> = { observations: 16, reap: 8, alerts: 64 };

/** DynamoDB and SQS, polled from this process as Lambda's event source would. */
export function sqsBackend(names: AwsNames, clock: Clock, log: Log): HostedBackend {
  return {
    ...awsBackend(names, clock),
    sweepEveryMs: 2 * SECOND,
    async consume(handlers, signal) {
      const client = new SQSClient(awsClientOptions((LONG_POLL_SECONDS + 10) * SECOND));
      await Promise.all(
        QUEUE_NAMES.map((queue) =>
          poll({ client, log, queue, url: names.queueUrls[queue] }, handlers[queue], signal),
        ),
      );
      client.destroy();
    },
  };
}

interface Poller {
  client: SQSClient;
  log: Log;
  queue: QueueName;
  url: string;
}

async function poll(poller: Poller, handler: QueueHandler, signal: AbortSignal): Promise<void> {
  const { client, log, queue, url } = poller;
  const running = new Set<Promise<void>>();
  let failures = 0;
  while (!signal.aborted) {
    try {
      const { Messages = [] } = await client.send(
        new ReceiveMessageCommand({
          QueueUrl: url,
          MaxNumberOfMessages: 10,
          WaitTimeSeconds: LONG_POLL_SECONDS,
        }),
        { abortSignal: signal },
      );
      failures = 0;
      if (Messages.length === 0) continue;
      const run = handle(poller, handler, Messages).then(() => void running.delete(run));
      running.add(run);
      if (running.size >= BATCHES_AT_ONCE[queue]) await Promise.race(running);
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
  { client, log, queue, url }: Poller,
  handler: QueueHandler,
  messages: Message[],
): Promise<void> {
  try {
    const { batchItemFailures } = await handler(
      sqsEvent(messages.map(({ Body = '' }, i) => ({ id: String(i), body: Body }))),
      invocation(),
    );
    const Entries = messages
      .map(({ ReceiptHandle }, i) => ({ Id: String(i), ReceiptHandle }))
      .filter(({ Id }) => !batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === Id));
    if (Entries.length > 0) await client.send(new DeleteMessageBatchCommand({ QueueUrl: url, Entries }));
  } catch (error) {
    log.warn('a batch will be handled again', { queue }, error);
  }
}
