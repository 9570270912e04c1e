import type { SQSClient } from '@aws-sdk/client-sqs';
import type { Log } from '../../ports/log.ts';

/**
 * A failed message stays hidden for the queue's whole visibility timeout, while later ones pass it. Most faults are
 * over in a moment, so its first tries come sooner. The rest keep the queue's pace, to outlast an outage.
 */
const SECONDS_BY_RECEIVE = [1, 2, 4, 8];

export interface FailedMessage {
  receipt: string | undefined;
  /** SQS's `ApproximateReceiveCount`. */
  receives: string | undefined;
}

export type LoadRetry = () => Promise<{
  client: SQSClient;
  sdk: Pick<typeof import('@aws-sdk/client-sqs'), 'ChangeMessageVisibilityBatchCommand'>;
}>;

/** Never rejects: a message that stays hidden comes back all the same. */
export async function retryEarly(
  load: LoadRetry,
  QueueUrl: string | undefined,
  failed: FailedMessage[],
  log: Log,
): Promise<void> {
  const Entries = failed.flatMap(({ receipt, receives }, i) => {
    const VisibilityTimeout = SECONDS_BY_RECEIVE[Number(receives) - 1];
    return receipt && VisibilityTimeout ? { Id: String(i), ReceiptHandle: receipt, VisibilityTimeout } : [];
  });
  if (Entries.length === 0) return;
  try {
    const { client, sdk } = await load();
    await client.send(new sdk.ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries }));
  } catch (error) {
    log.warn('failed messages will wait out their visibility timeout', {}, error);
  }
}
