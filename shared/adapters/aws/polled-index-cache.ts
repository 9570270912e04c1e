import { MINUTE, SECOND } from '../../lib/time.ts';
import { type Item, sortableTime } from '../../ports/table.ts';
import type { Deps } from '../../services/deps.ts';
import { feedOf, isListedIn } from '../../store/change-feed.ts';
import { idOf } from '../../store/collection.ts';

/** Up to this size, reading all of a list costs no more than following it. */
const SMALL = 1000;
/** A write is dated before it is sent, and an index lags, so this much of the feed is read twice. */
const OVERLAP = 5 * SECOND;
/** After this long, most of a busy list has changed. */
const TOO_FAR_BEHIND = 5 * MINUTE;
/** The repair reads a step for each 3 s that have passed, within what one request can wait for. */
const REPAIR = { step: 500, every: 3 * SECOND, mostSteps: 10 };

/**
 * One partition of the list index, in memory. It hears this process's own writes at once. For others' it reads a
 * small list again, and follows the change feed for a large one.
 */
export class View<Summary, Value> {
  #values = new Map<string, Value>();
  /** When the last refresh began, and when it ended. */
  #knownUpTo = -Infinity;
  #refreshedAt = -Infinity;
  /** When the feed last turned out to be longer than the list. */
  #floodedAt = -Infinity;
  #refreshing: Promise<void> | undefined;
  #heardMeanwhile: Item[] = [];
  #repair: { above?: string; unseen: Set<string> } | undefined;
  readonly #deps: Pick<Deps, 'store' | 'clock'>;
  readonly #kind: string;
  readonly #partition: string;
  readonly #toValue: (brief: Summary) => Value;

  constructor(
    deps: Pick<Deps, 'store' | 'clock'>,
    kind: string,
    partition: string,
    toValue: (brief: Summary) => Value,
  ) {
    this.#deps = deps;
    this.#kind = kind;
    this.#partition = partition;
    this.#toValue = toValue;
    deps.store.changes.subscribe(deps.store.topic(partition), (item) => {
      if (this.#refreshing) this.#heardMeanwhile.push(item);
      this.#hear(item);
    });
  }

  /** `urgently` is for a caller that is about to give up. A longer list is refreshed less often. */
  async read(urgently = false): Promise<ReadonlyMap<string, Value>> {
    const { store, clock } = this.#deps;
    const goodFor = (SECOND + 2 * Math.min(this.#values.size, SMALL)) / (urgently ? 10 : 1);
    const age = clock.now() - this.#refreshedAt;
    if (store.exclusive ? age === Infinity : age > goodFor) {
      this.#refreshing ??= this.#refresh().finally(() => {
        this.#refreshing = undefined;
        this.#heardMeanwhile = [];
      });
      await this.#refreshing;
    }
    return this.#values;
  }

  async #refresh(): Promise<void> {
    const { clock } = this.#deps;
    const beganAt = clock.now();
    const behind = beganAt - this.#knownUpTo;
    const mayFollow =
      this.#values.size > SMALL && behind < TOO_FAR_BEHIND && beganAt - this.#floodedAt > MINUTE;
    const followed = mayFollow && (await this.#follow(behind));
    if (mayFollow && !followed) this.#floodedAt = beganAt;
    if (!followed) await this.#load();
    this.#knownUpTo = beganAt;
    this.#refreshedAt = clock.now();
    for (const item of this.#heardMeanwhile) this.#hear(item);
  }

  async #load(): Promise<void> {
    const values = new Map<string, Value>();
    for await (const { id, brief } of this.#deps.store.scan<Summary>('list', this.#partition))
      values.set(id, this.#toValue(brief));
    this.#values = values;
    this.#repair = undefined;
  }

  /** False if the feed, which all pools share, is longer than the list itself. */
  async #follow(behind: number): Promise<boolean> {
    const { store } = this.#deps;
    // The feed comes second, so that it corrects a list that lags behind it.
    await this.#repairSome(Math.min(REPAIR.mostSteps, Math.floor(behind / REPAIR.every) || 1));
    const partition = store.topic(this.#partition);
    const above = sortableTime(this.#knownUpTo - OVERLAP);
    let allowance = this.#values.size;
    for await (const { id, sort, brief } of store.scan<Summary>('changed', feedOf(this.#kind), { above })) {
      if (allowance-- === 0) return false;
      this.#apply(id, isListedIn(sort, partition) ? brief : undefined);
    }
    return true;
  }

  /** A change that took longer than the overlap to show is missed, so the list is read too, a step at a time. */
  async #repairSome(steps: number): Promise<void> {
    this.#repair ??= { unseen: new Set(this.#values.keys()) };
    const repair = this.#repair;
    const range = { above: repair.above, limit: steps * REPAIR.step };
    const { items, next } = await this.#deps.store.page<Summary>('list', this.#partition, range);
    for (const { id, brief } of items) this.#apply(id, brief);
    repair.above = next;
    if (next !== undefined) return;
    for (const id of repair.unseen) this.#values.delete(id);
    this.#repair = undefined;
  }

  #hear(item: Item): void {
    const belongs = item.indexes.list?.partition === this.#deps.store.topic(this.#partition);
    this.#apply(idOf(item), belongs ? (item.brief as Summary) : undefined);
  }

  #apply(id: string, brief: Summary | undefined): void {
    this.#repair?.unseen.delete(id);
    if (brief === undefined) this.#values.delete(id);
    else this.#values.set(id, this.#toValue(brief));
  }
}
