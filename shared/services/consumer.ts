import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSEvent } from 'aws-lambda';
import { pendingTasks } from '../domain/pod/pending-tasks.ts';
import type { PodRecord, PodTask } from '../domain/records/pod.ts';
import type { TimerRecord } from '../domain/records/watcher.ts';
import { PermanentError, PodvigilError } from '../lib/errors.ts';
import { object, string } from '../lib/json.ts';
import type { Invocation, QueueHandler } from '../ports/invocation.ts';
import { bodyOf } from '../ports/invocation.ts';
import type { Messages, QueueName, TaskMessage } from '../ports/queue.ts';
import type { Collection } from '../store/collection.ts';
import type { Deps } from './deps.ts';
import { withNewestConfig } from './deps.ts';
import { notePod } from './pods.ts';
import type { Task, TasksOn, TaskType } from './tasks.ts';
import { isUntouched, recordsOf, schedule, TASKS } from './tasks.ts';

/** A middy handler that takes a batch's messages side by side, and has only the failed ones sent again. */
export function batchHandler(
  deps: Deps,
  queue: string,
  take: (deps: Deps, body: unknown) => Promise<unknown>,
): QueueHandler {
  const { log, metrics } = deps;
  const logger = (error: unknown) => {
    metrics.count('task_failures_total', { queue });
    log.warn('a task failed and will be tried again', { queue }, error);
  };
  const dropIfHopeless = (error: unknown) => {
    if (!(error instanceof PermanentError)) throw error;
    metrics.count('tasks_dropped_total', { queue });
    log.error('a task can never succeed, and is dropped', { queue }, error);
  };
  const handler = middy<SQSEvent, unknown, Error, Invocation>()
    .use(sqsPartialBatchFailure({ logger }))
    .handler(({ Records }) =>
      Promise.allSettled(
        Records.map((record) => take(withNewestConfig(deps), bodyOf(record)).catch(dropIfHopeless)),
      ),
    );
  return handler as QueueHandler;
}

type News<Name extends QueueName> = Exclude<Messages[Name], TaskMessage>;

/** What to do with each message that brings news, and is not a task. */
export type Takers<Name extends QueueName> = {
  [Type in News<Name>['type']]: (
    deps: Deps,
    message: Extract<News<Name>, { type: Type }>,
  ) => Promise<unknown>;
};

/** The handler of one of podvigil's own queues. */
export function consumer<Name extends QueueName>(
  deps: Deps,
  queue: Name,
  tasks: TasksOn<Name>,
  takers: Takers<Name>,
): QueueHandler {
  const byType = new Map(Object.entries(tasks) as [TaskType, Task<unknown>][]);
  const takerOf = new Map(
    Object.entries(takers) as [string, (deps: Deps, message: unknown) => Promise<unknown>][],
  );
  const alone = withoutOverlap();
  return batchHandler(deps, queue, async (deps, body) => {
    const message = object(body);
    const [type, id] = [String(message.type) as TaskType, string(message.id)];
    const [task, take] = [byType.get(type), takerOf.get(type)];
    if (task && id) return alone(`${type} ${id}`, () => runTask(withNewestConfig(deps), type, id, task));
    if (take) return take(deps, message);
    // Another version may have other tasks. Their records stay due, so the messages are not needed.
    if (id) throw new PermanentError('the task is of a type that this version does not know');
    throw new PodvigilError('the message is not one that this queue takes');
  });
}

const isPodTask = (type: TaskType): type is PodTask =>
  type !== 'recheck-pod' && TASKS[type].records === TASKS['recheck-pod'].records;

async function runTask(deps: Deps, type: TaskType, id: string, task: Task<unknown>): Promise<void> {
  if (isPodTask(type)) return runPodTask(deps, type, id, task);
  const records: Collection<TimerRecord> = recordsOf(deps.store, type) as never;
  const record = await records.get(id);
  if (!record || (record.dueAt ?? Infinity) > deps.clock.now()) return;

  const next = (await task(deps, id, record)) ?? undefined;
  // A pod's due time follows from its record.
  if (type === 'recheck-pod') return;
  const { after } = await records.update(id, (latest) =>
    isUntouched(latest, record) ? { ...latest, dueAt: next } : undefined,
  );
  if (after?.dueAt === undefined) return;
  // News that moved the time has sent its own message.
  const isAskedAgain = after.dueAt === record.dueAt && after.edits !== record.edits;
  if (isAskedAgain || (after.dueAt === next && !('recurring' in TASKS[type])))
    await schedule(deps, type, id, after.dueAt);
}

/** A pod has several tasks. Each ends by changing what made it pending, or asks to be put off. */
async function runPodTask(deps: Deps, type: PodTask, uid: string, task: Task<PodRecord>): Promise<void> {
  const record = await deps.store.pods.get(uid);
  if (!record || !pendingTasks(record).some((each) => each.type === type && each.at <= deps.clock.now()))
    return;
  const next = await task(deps, uid, record);
  if (next !== undefined) await notePod(deps, uid, ({ putOff }) => ({ putOff: { ...putOff, [type]: next } }));
}

/**
 * Repeats of a task that arrive while it runs come to one more run. Otherwise a slow table would turn repeats into a
 * backlog that slows it further.
 */
function withoutOverlap() {
  const wantedAgain = new Map<string, boolean>();
  return async (key: string, run: () => Promise<void>): Promise<unknown> => {
    if (wantedAgain.has(key)) return wantedAgain.set(key, true);
    try {
      do {
        wantedAgain.set(key, false);
        await run();
      } while (wantedAgain.get(key));
    } finally {
      wantedAgain.delete(key);
    }
  };
}
