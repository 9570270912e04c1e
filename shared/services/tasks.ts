/**
 * All stored work has one shape. A record says when its task is due, the task is run on it, and returns when it is next
 * due. A message only asks for that to happen on time: the sweep sends another for whatever is overdue.
 */

import type { TimerRecord } from '../domain/records/watcher.ts';
import { MINUTE } from '../lib/time.ts';
import type { Messages, Queue, QueueName } from '../ports/queue.ts';
import type { Collection, Edit, Edited } from '../store/collection.ts';
import type { Store } from '../store/store.ts';
import type { Deps } from './deps.ts';

const pods = (store: Store) => store.pods;

/** Each function gives its queue's tasks their code. A `recurring` one is left to the sweep, and costs no timer. */
export const TASKS = {
  'recheck-pod': { queue: 'observations', records: pods },
  'recheck-node': { queue: 'observations', records: (store) => store.nodes },
  'recheck-owner': { queue: 'observations', records: (store) => store.owners },
  slots: { queue: 'observations', records: (store) => store.slots, recurring: true },
  'review-pods': { queue: 'observations', records: (store) => store.review },
  'review-nodes': { queue: 'observations', records: (store) => store.suspects },
  'add-up': { queue: 'observations', records: (store) => store.hours },
  line: { queue: 'observations', records: (store) => store.lines, recurring: true },
  log: { queue: 'reap', records: pods },
  reap: { queue: 'reap', records: pods },
  'explain-on-owner': { queue: 'reap', records: pods },
  marks: { queue: 'reap', records: pods },
  'ask-ci': { queue: 'ci', records: pods },
  pipeline: { queue: 'ci', records: (store) => store.pipelines },
  notifications: { queue: 'alerts', records: pods },
  incident: { queue: 'alerts', records: (store) => store.incidents },
  delivery: { queue: 'alerts', records: (store) => store.deliveries },
  conditions: { queue: 'alerts', records: (store) => store.conditions, recurring: true },
  'weekly-report': { queue: 'alerts', records: (store) => store.weeklyReport },
} as const satisfies Record<string, { queue: QueueName; records(store: Store): unknown; recurring?: true }>;

export type TaskType = keyof typeof TASKS;

type RecordOf<Type extends TaskType> = NonNullable<
  Awaited<ReturnType<ReturnType<(typeof TASKS)[Type]['records']>['get']>>
>;

/** It returns when it is next due, if it is. */
export type Task<R> = (deps: Deps, id: string, record: R) => Promise<number | undefined> | Promise<void>;

export type TasksOn<Queue extends QueueName> = {
  [Type in TaskType as (typeof TASKS)[Type]['queue'] extends Queue ? Type : never]: Task<RecordOf<Type>>;
};

export const recordsOf = <Type extends TaskType>(store: Store, type: Type) =>
  TASKS[type].records(store) as unknown as Collection<RecordOf<Type>>;

/** The task for a record that the sweep finds due: the first of its kind. A pod's asks again for the pod's others. */
export const taskForKind = (store: Store, kind: string | undefined): TaskType | undefined =>
  (Object.keys(TASKS) as TaskType[]).find((type) => recordsOf(store, type).kind === kind);

/** A timer may fire a moment early, and a record that is not yet due would then wait for the sweep. */
const TIMER_SLACK_MS = 5;

/** Sends a message, now or at `dueAt`. False if that is far off, or it could not be sent. */
export async function enqueue<Name extends QueueName>(
  { queues, clock, log }: Deps,
  name: Name,
  message: Messages[Name],
  dueAt = 0,
): Promise<boolean> {
  const delay = dueAt - clock.now();
  if (delay > MINUTE) return false;
  const queue: Queue<Messages[Name]> = queues[name];
  try {
    await queue.send([message], delay > 0 ? delay + TIMER_SLACK_MS : 0);
    return true;
  } catch (error) {
    log.debug('a task is left to the sweep', { queue: name }, error);
    return false;
  }
}

export const schedule = (deps: Deps, type: TaskType, id: string, dueAt: number): Promise<boolean> =>
  enqueue(deps, TASKS[type].queue, { type, id }, dueAt);

/** Edits a task's record, and schedules the task if that has changed when it is due. */
export async function editAndSchedule<Type extends TaskType>(
  deps: Deps,
  type: Type,
  id: string,
  edit: Edit<RecordOf<Type>>,
): Promise<Edited<RecordOf<Type>>> {
  const edited = await recordsOf(deps.store, type).update(id, async (old, isRetry) => {
    const next = await edit(old, isRetry);
    return next && next !== old
      ? { ...next, edits: ((old as TimerRecord | undefined)?.edits ?? 0) + 1 }
      : undefined;
  });
  const dueAt = edited.after?.dueAt;
  if (dueAt !== undefined && dueAt !== edited.before?.dueAt) await schedule(deps, type, id, dueAt);
  return edited;
}

/** Whether nobody has asked for the task since it read its record. If someone has, it must run again. */
export const isUntouched = (latest: TimerRecord | undefined, read: TimerRecord): boolean =>
  latest !== undefined && latest.dueAt === read.dueAt && latest.edits === read.edits;
