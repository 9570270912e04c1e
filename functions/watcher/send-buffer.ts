import { backOff, SECOND } from '../../shared/lib/time.ts';
import type { Messages } from '../../shared/ports/queue.ts';
import type { Deps } from '../../shared/services/deps.ts';

type Task = Messages['observations'];

const BATCH = 500;
const HIGH_WATER = 2000;

/** Sends observations in batches, and insists until the queue takes them. While it is full, the watches wait. */
export class SendBuffer {
  readonly #deps: Deps;
  readonly #signal: AbortSignal;
  readonly #tasks: Task[] = [];
  #added = 0;
  #sent = 0;
  #sending: Promise<void> | undefined;

  constructor(deps: Deps, signal: AbortSignal) {
    this.#deps = deps;
    this.#signal = signal;
  }

  add(task: Task): void {
    this.#tasks.push(task);
    this.#added++;

    this.#pump();
  }

  async room(): Promise<void> {
    while (this.#tasks.length > HIGH_WATER && this.#sending) await this.#sending;
  }

  /** True once everything added so far would survive a crash. */
  async flush(): Promise<boolean> {
    const mark = this.#added;
    while (this.#sent < mark && this.#sending) await this.#sending;
    return this.#sent >= mark && this.#deps.queues.observations.flush();
  }

  #pump(): void {
    if (this.#sending || this.#tasks.length === 0) return;
    this.#sending = this.#sendBatch().then((sent) => {
      this.#sending = undefined;
      if (sent) this.#pump();
    });
  }

  async #sendBatch(): Promise<boolean> {
    const { queues, metrics, log, clock } = this.#deps;
    // What arrived in the same read leaves in the same batch.
    await Promise.resolve();
    const batch = this.#tasks.slice(0, BATCH);
    for (let attempt = 0; ; attempt++) {
      try {
        await queues.observations.send(batch);
        break;
      } catch (error) {
        if (this.#signal.aborted) return false;
        if (attempt % 20 === 6) log.warn('the observations queue takes nothing; the watches wait', {}, error);
        await clock.sleep(backOff(attempt, 10, 2 * SECOND), this.#signal);
      }
    }
    this.#tasks.splice(0, batch.length);
    this.#sent += batch.length;
    metrics.count('observations_total', {}, batch.filter((task) => 'stamp' in task).length);
    return true;
  }
}
