import { compareVersions } from '../../shared/domain/facts/version.ts';
import { backOff, SECOND } from '../../shared/lib/time.ts';
import type { Snapshot } from '../../shared/ports/backend.ts';
import type { Tasks } from '../../shared/ports/queue.ts';
import type { Deps } from '../../shared/services/deps.ts';

type Task = Tasks['observations'];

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
    if (task.type === 'pod' || task.type === 'node') this.#deps.barrier.track(task);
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

  /** Resolves once the latest snapshots are in the table, or the backend stops waiting for them. */
  waitUntilStored(signal: AbortSignal): Promise<void> {
    const { store, barrier } = this.#deps;
    const idOf = (sent: Snapshot) => (sent.type === 'pod' ? sent.ref.uid : sent.name);
    return barrier.wait(async (snapshots) => {
      const idsOf = (type: Snapshot['type']) => snapshots.filter((sent) => sent.type === type).map(idOf);
      const [pods, nodes] = await Promise.all([
        store.pods.getMany(idsOf('pod')),
        store.nodes.getMany(idsOf('node')),
      ]);
      const stored = new Map(
        [...pods, ...nodes].map(({ facts }) => ['uid' in facts ? facts.uid : facts.name, facts.newest]),
      );
      return snapshots.filter(
        (sent) => compareVersions(stored.get(idOf(sent)) ?? { epoch: -1, rv: '' }, sent.stamp) < 0,
      );
    }, signal);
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
