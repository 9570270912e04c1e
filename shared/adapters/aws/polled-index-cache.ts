import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Change, IndexReader } from '../../ports/changes.ts';
import type { Clock } from '../../ports/clock.ts';
import { LocalIndexCache } from '../local-index-cache.ts';

/** Up to this size, reading all of a list costs no more than following it. */
const SMALL = 1000;
/** A write is dated before it is sent, and an index lags, so this much of the feed is read twice. */
const OVERLAP = 5 * SECOND;
/** After this long, most of a busy list has changed. */
const TOO_FAR_BEHIND = 5 * MINUTE;
/** The repair reads a step for each 3 s that have passed, within what one request can wait for. */
const REPAIR = { step: 500, every: 3 * SECOND, maxSteps: 10 };

/** Also learns of other processes' writes: it reads a small list again, and follows the change feed for a large one. */
export class PolledIndexCache<T> extends LocalIndexCache<T> {
  readonly #clock: Clock;
  #lastRefresh = { beganAt: -Infinity, endedAt: -Infinity };
  /** When the feed last turned out to be longer than the list. */
  #floodedAt = -Infinity;
  #repair: { after?: string; unseen: Set<string> } | undefined;

  constructor(index: IndexReader<T>, clock: Clock) {
    super(index);
    this.#clock = clock;
  }

  /** A longer list is refreshed less often. */
  protected override isOutdated(urgent: boolean): boolean {
    const goodFor = (SECOND + 2 * Math.min(this.values.size, SMALL)) / (urgent ? 10 : 1);
    return this.#clock.now() - this.#lastRefresh.endedAt > goodFor;
  }

  protected override async refresh(): Promise<void> {
    const beganAt = this.#clock.now();
    const behind = beganAt - this.#lastRefresh.beganAt;
    const mayFollow =
      this.values.size > SMALL && behind < TOO_FAR_BEHIND && beganAt - this.#floodedAt > MINUTE;
    // The feed comes second, so that it corrects a list that lags behind it.
    if (mayFollow) await this.#repairSome(Math.min(REPAIR.maxSteps, Math.floor(behind / REPAIR.every) || 1));
    if (!mayFollow || !(await this.#followFeed(beganAt))) {
      await super.refresh();
      this.#repair = undefined;
    }
    this.#lastRefresh = { beganAt, endedAt: this.#clock.now() };
  }

  protected override apply(change: Change<T>): void {
    this.#repair?.unseen.delete(change.id);
    super.apply(change);
  }

  /** False if the feed, which all pools share, is longer than the list itself. */
  async #followFeed(now: number): Promise<boolean> {
    let allowance = this.values.size;
    for await (const change of this.index.changesSince(this.#lastRefresh.beganAt - OVERLAP)) {
      if (allowance-- === 0) {
        this.#floodedAt = now;
        return false;
      }
      this.apply(change);
    }
    return true;
  }

  /** A change that took longer than the overlap to show is missed, so the list is read too, a step at a time. */
  async #repairSome(steps: number): Promise<void> {
    this.#repair ??= { unseen: new Set(this.values.keys()) };
    const repair = this.#repair;
    const { rows, next } = await this.index.page(repair.after, steps * REPAIR.step);
    for (const row of rows) this.apply(row);
    repair.after = next;
    if (next !== undefined) return;
    for (const id of repair.unseen) super.apply({ id, value: undefined });
    this.#repair = undefined;
  }
}
