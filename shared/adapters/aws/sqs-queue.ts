import type { SQSClient } from '@aws-sdk/client-sqs';
import { forEachLimited } from '../../lib/concurrency.ts';
import { PodvigilError } from '../../lib/errors.ts';
import { backOff, SECOND, sleep } from '../../lib/time.ts';
import type { Queue } from '../../ports/queue.ts';

const BATCH_MESSAGES = 10;
const BATCH_BYTES = 250 * 1024;
const ATTEMPTS = 4;

/** The SDK is loaded on the first send, which many invocations never make. */
export type LoadSqs = () => Promise<{
  client: SQSClient;
  sdk: Pick<typeof import('@aws-sdk/client-sqs'), 'SendMessageBatchCommand'>;
}>;

export function sqsQueue<Task>(load: LoadSqs, url: string): Queue<Task> {
  async function sendBatch(bodies: string[], DelaySeconds: number): Promise<void> {
    const { client, sdk } = await load();
    let Entries = bodies.map((MessageBody, i) => ({ Id: String(i), MessageBody, DelaySeconds }));
    for (let attempt = 1; ; attempt++) {
      const { Failed = [] } = await client.send(new sdk.SendMessageBatchCommand({ QueueUrl: url, Entries }));
      if (Failed.length === 0) return;
      if (attempt === ATTEMPTS)
        throw new PodvigilError(`SQS refused ${Failed.length} messages: ${Failed[0]?.Code}`);
      Entries = Entries.filter(({ Id }) => Failed.some((failure) => failure.Id === Id));
      await sleep(backOff(attempt, 25, SECOND));
    }
  }

  return {
    send(tasks, delayMs = 0) {
      const bodies = tasks.map((task) => JSON.stringify(task).replace(/[\ufffe\uffff]/g, ''));
      return forEachLimited(batchesOf(bodies), 16, (batch) => sendBatch(batch, Math.ceil(delayMs / SECOND)));
    },
    flush: async () => true,
  };
}

function batchesOf(bodies: string[]): string[][] {
  const batches: string[][] = [];
  let bytes = 0;
  for (const body of bodies) {
    const size = Buffer.byteLength(body);
    const open = batches.at(-1);
    const fits = open && open.length < BATCH_MESSAGES && bytes + size <= BATCH_BYTES;
    if (fits) open.push(body);
    else batches.push([body]);
    bytes = fits ? bytes + size : size;
  }
  return batches;
}
