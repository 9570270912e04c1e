import { awsClientOptions } from '../adapters/aws/client-options.ts';
import { retryEarly } from '../adapters/aws/early-retry.ts';
import { lazy } from '../lib/concurrency.ts';
import { SECOND } from '../lib/time.ts';
import type { QueueHandler } from '../ports/invocation.ts';
import type { Deps } from '../services/deps.ts';

/** Has the records that a consumer reports as failed sent again within seconds. */
export const withEarlyRetries =
  (create: (deps: Deps) => QueueHandler, queueUrl: string | undefined) =>
  (deps: Deps): QueueHandler => {
    const handler = create(deps);
    const load = lazy(async () => {
      const { SQSClient, ChangeMessageVisibilityBatchCommand } = await import('@aws-sdk/client-sqs');
      // One short try, since a function that timed out here would have its whole batch sent again.
      const client = new SQSClient({ ...awsClientOptions(2 * SECOND), maxAttempts: 1 });
      return { client, sdk: { ChangeMessageVisibilityBatchCommand } };
    });
    return async (event, context) => {
      const answer = await handler(event, context);
      const failed = event.Records.filter(({ messageId }) =>
        answer.batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === messageId),
      ).map((record) => ({
        receipt: record.receiptHandle,
        receives: record.attributes?.ApproximateReceiveCount,
      }));
      await retryEarly(load, queueUrl, failed, deps.log);
      return answer;
    };
  };
