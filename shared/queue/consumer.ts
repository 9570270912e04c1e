import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { Deps, Invocation } from '../deps.ts';
import { PodvigilError } from '../errors.ts';
import { isObject } from '../json.ts';
import type { QueueName, Tasks } from './queue.ts';

export type QueueHandler = (event: SQSEvent, context: Invocation) => Promise<SQSBatchResponse>;

/** A middy handler that runs a batch's tasks side by side, and has only the failed ones sent again. */
export function consumer<Name extends QueueName>(
  { log, metrics }: Deps,
  queue: Name,
  perform: (task: Tasks[Name]) => Promise<unknown>,
): QueueHandler {
  const logger = (error: unknown) => {
    metrics.count('task_failures_total', { queue });
    log.warn('a task failed and will be tried again', { queue }, error);
  };
  const handler = middy<SQSEvent, unknown, Error, Invocation>()
    .use(sqsPartialBatchFailure({ logger }))
    .handler(({ Records }) =>
      Promise.allSettled(Records.map(async ({ body }) => perform(parseTask(body) as Tasks[Name]))),
    );
  return handler as QueueHandler;
}

function parseTask(body: string): unknown {
  try {
    const task: unknown = JSON.parse(body);
    if (isObject(task) && typeof task.type === 'string') return task;
  } catch {
    // The parser's own message would quote the body.
  }
  throw new PodvigilError('the message is not a podvigil task');
}

/** For the end of a switch: the compiler proves that no known task gets here, and a stranger is dead-lettered. */
export function unknownTask(_: never): never {
  throw new PodvigilError('the message is of a type that this queue does not take');
}
