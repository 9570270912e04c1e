import { randomUUID } from 'node:crypto';
import type { Checkpoint, WatcherRecord } from '../../shared/domain/records/watcher.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';

const LEASE_LASTS = 15 * SECOND;
/** Longer than the minute between scheduled invocations, so that one always arrives in time to take over. */
const HANDS_OVER_BEFORE_END = 90 * SECOND;

/** One watcher leads. The checkpoint lives in the lease's own item, so a deposed leader cannot move it. */
export class LeaderElection {
  readonly #deps: Deps;
  readonly #id = randomUUID();
  readonly #handsOverAt: number | undefined;

  constructor(deps: Deps, endsAt: number | undefined) {
    this.#deps = deps;
    this.#handsOverAt = endsAt && endsAt - HANDS_OVER_BEFORE_END;
  }

  /** Undefined if another watcher leads. */
  async claim(): Promise<WatcherRecord | undefined> {
    const { store, clock, elector } = this.#deps;
    const { after } = await store.watcher.update(SINGLETON_ID, (record = {}) =>
      elector.isVacant(record.leader, clock.now()) ? { ...record, leader: this.#term() } : undefined,
    );
    return after?.leader?.id === this.#id ? after : undefined;
  }

  /** False once another watcher has taken over. */
  renew(checkpoint?: Checkpoint): Promise<boolean> {
    return this.#whileLeading((record) => ({
      leader: this.#term(),
      checkpoint: checkpoint ?? record.checkpoint,
    }));
  }

  async resign(): Promise<void> {
    await this.#whileLeading(({ checkpoint }) => ({ checkpoint }));
  }

  async #whileLeading(change: (record: WatcherRecord) => WatcherRecord): Promise<boolean> {
    const { before } = await this.#deps.store.watcher.update(SINGLETON_ID, (record) =>
      record?.leader?.id === this.#id ? change(record) : undefined,
    );
    return before?.leader?.id === this.#id;
  }

  #term() {
    return { id: this.#id, expiresAt: this.#deps.clock.now() + LEASE_LASTS, handsOverAt: this.#handsOverAt };
  }
}
