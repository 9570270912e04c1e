import {
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  GetQueueUrlCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { awsClientOptions } from '../../../shared/adapters/aws/client-options.ts';
import { PodvigilError, UsageError } from '../../../shared/lib/errors.ts';
import { QUEUE_NAMES, type QueueName } from '../../../shared/ports/queue.ts';
import { checkStack, isNamed, withAdvice } from '../aws-stack.ts';

/** Moves a stack's dead letters back to their queues. The names are those of infra/aws/queues.mjs. */

export async function redrive({
  stack,
  queue,
}: {
  stack: string;
  queue?: QueueName;
}): Promise<{ queue: string; moved: number }[]> {
  const client = new SQSClient(awsClientOptions());
  try {
    const region = await checkStack(stack, client);
    const urlOf = (QueueName: string) =>
      client.send(new GetQueueUrlCommand({ QueueName })).then(
        ({ QueueUrl }) => QueueUrl,
        (error) => {
          if (!isNamed(error, /^QueueDoesNotExist$/)) throw withAdvice(error);
          throw new UsageError(`there is no queue ${QueueName} in ${region}; check --stack and AWS_REGION`);
        },
      );
    const results = [];
    for (const name of queue ? [queue] : QUEUE_NAMES) {
      const to = await urlOf(`${stack}-${name}`);
      const from = await urlOf(`${stack}-${name}-dead`);
      results.push({ queue: name, moved: await move(client, from, to) });
    }
    return results;
  } finally {
    client.destroy();
  }
}

async function move(client: SQSClient, from: string | undefined, to: string | undefined): Promise<number> {
  const { Attributes } = await client.send(
    new GetQueueAttributesCommand({ QueueUrl: from, AttributeNames: ['ApproximateNumberOfMessages'] }),
  );
  // A message that fails again comes back, so only about as many are moved as were there at the start.
  const waiting = Number(Attributes?.ApproximateNumberOfMessages ?? 0);
  let moved = 0;
  do {
    const { Messages = [] } = await client.send(
      new ReceiveMessageCommand({ QueueUrl: from, MaxNumberOfMessages: 10, WaitTimeSeconds: 1 }),
    );
    if (Messages.length === 0) break;
    // Sent before it is deleted: an interruption can repeat a message, which is harmless, but not lose one.
    await Promise.all(
      Messages.map(({ Body }) => client.send(new SendMessageCommand({ QueueUrl: to, MessageBody: Body }))),
    );
    const Entries = Messages.map(({ ReceiptHandle }, i) => ({ Id: String(i), ReceiptHandle }));
    const { Failed = [] } = await client.send(new DeleteMessageBatchCommand({ QueueUrl: from, Entries }));
    if (Failed.length > 0)
      throw new PodvigilError(`SQS kept ${Failed.length} dead letters that were sent on: ${Failed[0]?.Code}`);
    moved += Messages.length;
  } while (moved < waiting);
  return moved;
}
