import { lazy } from '../../lib/concurrency.ts';
import { SECOND } from '../../lib/time.ts';
import type { QueueHandler } from '../../ports/invocation.ts';
import type { Log } from '../../ports/log.ts';
import { awsClientOptions } from './client-options.ts';

/**
 * A failed message stays hidden for the queue's whole visibility timeout, while later ones pass it. Most faults are
 * over in a moment, so its first tries come sooner. The rest keep the queue's pace, to outlast an outage.
 */
const SECONDS_BY_RECEIVE = [1, 2, 4, 8];

/** Has the messages that a handler reports as failed sent again within seconds. */
export function withEarlyRetries(
  handler: QueueHandler,
  { url, region }: { url: string | undefined; region?: string },
  log: Log,
): QueueHandler {
  const load = lazy(async () => {
    const { SQSClient, ChangeMessageVisibilityBatchCommand } = await import('@aws-sdk/client-sqs');
    // One short try, since a function that timed out here would have its whole batch sent again.
    const client = new SQSClient({
      ...awsClientOptions(2 * SECOND),
      ...(region && { region }),
      maxAttempts: 1,
    });
    return { client, ChangeMessageVisibilityBatchCommand };
  });
  return async (event, context) => {
    const answer = await handler(event, context);
    const failed = new Set(answer.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier));
    const Entries = event.Records.flatMap(({ messageId, receiptHandle: ReceiptHandle, attributes }, i) => {
      const VisibilityTimeout = SECONDS_BY_RECEIVE[Number(attributes?.ApproximateReceiveCount) - 1];
      return failed.has(messageId) && VisibilityTimeout
        ? { Id: String(i), ReceiptHandle, VisibilityTimeout }
        : [];
    });
    if (Entries.length === 0) return answer;
    try {
      const { client, ChangeMessageVisibilityBatchCommand } = await load();
      await client.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl: url, Entries }));
    } catch (error) {
      log.warn('failed messages will wait out their visibility timeout', {}, error);
    }
    return answer;
  };
}
