/** What a start, a reload and a restore ask for. None of them does the work itself. */

import type { TimerRecord } from '../domain/records/watcher.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Deps } from './deps.ts';
import { editAndSchedule } from './tasks.ts';

/** The tasks that nothing but the config gives rise to. Each then says when it is next due, if the config wants it at all. */
export async function startRecurringTasks(deps: Deps): Promise<void> {
  const due = (record: TimerRecord | undefined) => ({ ...record, dueAt: deps.clock.now() });
  if (deps.config.alerts.length === 0) return;
  await editAndSchedule(deps, 'conditions', SINGLETON_ID, due);
  await editAndSchedule(deps, 'weekly-report', SINGLETON_ID, due);
}

/** Has every pod judged again. `earlier` are the pools that the table may still list pods under. */
export async function requestReview(deps: Deps, earlier: string[]): Promise<void> {
  const present = deps.config.pools.map(({ name }) => name);
  await editAndSchedule(deps, 'review-pods', SINGLETON_ID, (record) => ({
    pools: [...new Set([...earlier, ...present, null, ...(record?.pools ?? [])])],
    dueAt: deps.clock.now(),
  }));
}
