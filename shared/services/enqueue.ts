import { MINUTE } from '../lib/time.ts';
import type { Queue, QueueName, Tasks } from '../ports/queue.ts';
import type { Deps } from './deps.ts';

/** A timer may fire a moment early, and a record that is not yet due would then wait for the sweep. */
const TIMER_SLACK_MS = 5;

/** Asks for a record to be looked at, now or at `dueAt`. What is far off, or fails to send, is left to the sweep: false. */
export async function enqueue<Name extends QueueName>(
  { queues, clock, log }: Deps,
  name: Name,
  task: Tasks[Name],
  dueAt = 0,
): Promise<boolean> {
  const delay = dueAt - clock.now();
  if (delay > MINUTE) return false;
  const queue: Queue<Tasks[Name]> = queues[name];
  try {
    await queue.send([task], delay > 0 ? delay + TIMER_SLACK_MS : 0);
    return true;
  } catch (error) {
    log.debug('a task is left to the sweep', { queue: name }, error);
    return false;
  }
}
