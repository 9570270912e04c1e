import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSEvent } from 'aws-lambda';
import { PermanentError, PodvigilError } from '../lib/errors.ts';
import { isObject, tryParseJson } from '../lib/json.ts';
import type { Invocation, QueueHandler } from '../ports/invocation.ts';
import type { QueueName, Tasks } from '../ports/queue.ts';
import type { Deps } from './deps.ts';

/** A middy handler that runs a batch's tasks side by side, and has only the failed ones sent again. */
export function consumer<Name extends QueueName>(
  deps: Deps,
  queue: Name,
  perform: (task: Tasks[Name]) => Promise<unknown>,
): QueueHandler {
  const { logger, dropIfHopeless } = failureHandling(deps, queue);
  const run = withoutOverlap((task: Tasks[Name]) => perform(task).catch(dropIfHopeless));
  const handler = middy<SQSEvent, unknown, Error, Invocation>()
    .use(sqsPartialBatchFailure({ logger }))
    .handler(({ Records }) =>
      Promise.allSettled(Records.map(async ({ body }) => run(parseTask(body) as Tasks[Name]))),
    );
  return handler as QueueHandler;
}

export function failureHandling({ log, metrics }: Deps, queue: string) {
  const logger = (error: unknown) => {
    metrics.count('task_failures_total', { queue });
    log.warn('a task failed and will be tried again', { queue }, error);
  };
  const dropIfHopeless = (error: unknown) => {
    if (!(error instanceof PermanentError)) throw error;
    metrics.count('tasks_dropped_total', { queue });
    log.error('a task can never succeed, and is dropped', { queue }, error);
  };
  return { logger, dropIfHopeless };
}

/**
 * Repeats of "look at this record" that arrive while it is being looked at come to one more look. Otherwise
 * a slow table would turn repeats into a backlog that slows it further.
 */
function withoutOverlap<Task extends { type: string }>(perform: (task: Task) => Promise<unknown>) {
  const wantedAgain = new Map<string, boolean>();
  return async (task: Task): Promise<unknown> => {
    if (!('id' in task)) return perform(task);
    const key = `${task.type} ${task.id}`;
    if (wantedAgain.has(key)) return wantedAgain.set(key, true);
    try {
      do {
        wantedAgain.set(key, false);
        await perform(task);
      } while (wantedAgain.get(key));
    } finally {
      wantedAgain.delete(key);
    }
  };
}

function parseTask(body: string): unknown {
  const task = tryParseJson(body);
  if (isObject(task) && typeof task.type === 'string') return task;
  throw new PodvigilError('the message is not a podvigil task');
}

/** For the end of a switch: the compiler proves that no known task gets here, and a stranger is dead-lettered. */
export function unknownTask(_: never): never {
  throw new PodvigilError('the message is of a type that this queue does not take');
}
