import { ContentionError, NewerFormatError } from '../lib/errors.ts';
import { backOff } from '../lib/time.ts';
import type { IndexKey, Item, Key } from '../ports/table.ts';
import type { StoreContext } from './context.ts';
import { dueKey, feedKey, feedOf, idOf } from './keys.ts';
import { fromFormat1 } from './migrations/from-1.ts';

/** The version of what is stored. Raise it with a migration, and keep a sample of the old one in the tests. */
export const FORMAT = 2;
const WRITE_ATTEMPTS = 40;

export interface IndexKeys {
  list?: IndexKey & { summary: unknown };
  name?: IndexKey;
  node?: IndexKey;
  /** When the sweep is to take up the record's pending work. */
  dueAt?: number;
  expiresAt?: number;
}

/** How one kind of record is indexed. Everything is derived from the record, so an index cannot disagree with it. */
export interface IndexSpec<T> {
  kind: string;
  /** Its lists are cached in memory, so other processes need to hear of its changes. */
  hasChangeFeed?: true;
  indexKeys?(record: T, id: string): IndexKeys;
  /** What a backup's record becomes beside the table's own. By default it replaces that. */
  restored?(record: T, present: T | undefined): T;
}

/** Returns the new record, or undefined to leave it as it is. If another writer wins, it is run again with `isRetry`. */
export type Edit<T> = (record: T | undefined, isRetry: boolean) => T | undefined | Promise<T | undefined>;

export interface Edited<T> {
  before: T | undefined;
  after: T | undefined;
}

interface Pending<T> {
  edit: Edit<T>;
  resolve(result: Edited<T>): void;
  reject(error: unknown): void;
}

/** Typed records of one kind, written by compare-and-set. */
export class Collection<T> {
  readonly #context: StoreContext;
  readonly #spec: IndexSpec<T>;
  readonly #prefix: string;
  readonly #waiting = new Map<string, Pending<T>[]>();

  constructor(context: StoreContext, spec: IndexSpec<T>) {
    this.#context = context;
    this.#spec = spec;
    this.#prefix = context.scopedKey(`${spec.kind}#`);
    context.kinds.set(spec.kind, this);
  }

  /** An item as this table would store it over `old`, whichever table and format it comes from. */
  adopt(item: Item, old: Item | undefined): Item {
    const [record, present] = [this.#bodyOf(item), this.#open(old)];
    return this.#toItem(idOf(item), this.#spec.restored?.(record, present) ?? record, old);
  }

  get kind(): string {
    return this.#spec.kind;
  }

  /** The channel on which writes to this record are announced. */
  channel(id: string): string {
    return this.#key(id).pk;
  }

  async get(id: string): Promise<T | undefined> {
    return this.#open(await this.#context.table.get(this.#key(id)));
  }

  /** In the order of `ids`, leaving out what does not exist. */
  async getMany(ids: string[]): Promise<T[]> {
    const byId = await this.getEach(ids);
    return ids.flatMap((id) => byId.get(id) ?? []);
  }

  async getEach(ids: string[]): Promise<Map<string, T | undefined>> {
    const items = await this.#context.table.getMany([...new Set(ids)].map((id) => this.#key(id)));
    return new Map(items.map((item) => [idOf(item), this.#open(item)]));
  }

  async *children(parent: string, from?: string): AsyncGenerator<T> {
    let after = from;
    do {
      const { items, more } = await this.#context.table.children(this.#key(parent).pk, after);
      yield* items.flatMap((item) => this.#open(item) ?? []);
      after = more ? items.at(-1)?.sk : undefined;
    } while (after);
  }

  /** Edits of one record that overlap in this process share a write, so they contend only with other processes. */
  update(id: string, edit: Edit<T>): Promise<Edited<T>> {
    return new Promise((resolve, reject) => {
      const waiting = this.#waiting.get(id);
      if (waiting) return void waiting.push({ edit, resolve, reject });
      this.#waiting.set(id, [{ edit, resolve, reject }]);
      void this.#drain(id);
    });
  }

  async #drain(id: string): Promise<void> {
    const waiting = this.#waiting.get(id) ?? [];
    while (waiting.length > 0) {
      const batch = waiting.splice(0);
      try {
        for (const answer of await this.#commit(id, batch)) answer();
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.#waiting.delete(id);
  }

  async #commit(id: string, batch: Pending<T>[]): Promise<(() => void)[]> {
    const { table, changes, subscriptions, clock } = this.#context;
    const key = this.#key(id);
    for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
      const old = await table.get(key);
      const original = this.#open(old);
      let record = original;
      const answers: (() => void)[] = [];
      for (const { edit, resolve, reject } of batch) {
        try {
          const result = { before: record, after: (await edit(record, attempt > 0)) ?? record };
          record = result.after;
          answers.push(() => resolve(result));
        } catch (error) {
          answers.push(() => reject(error));
        }
      }
      if (record === undefined || record === original) return answers;

      const item = this.#toItem(id, record, old, key);
      if (await table.put(item)) {
        // Told from here as well, it could overtake or undo the news of another process's write.
        if (!changes.follow) subscriptions.publish(item, old);
        return answers;
      }
      await clock.sleep(Math.random() * backOff(attempt, 4, 200));
    }
    throw new ContentionError(`too many writers on ${this.#spec.kind} ${id}`);
  }

  #key(id: string): Key {
    if (!id.includes('|')) return { pk: this.#prefix + id, sk: '-' };
    const [parent, child = '-'] = id.split('|');
    return { pk: this.#prefix + parent, sk: child };
  }

  #open(item: Item | undefined): T | undefined {
    return item && (item.expiresAt ?? Infinity) > this.#context.clock.now() ? this.#bodyOf(item) : undefined;
  }

  #bodyOf(item: Item): T {
    if (item.format > FORMAT) {
      throw new NewerFormatError(
        `the stored data has format ${item.format}, and this podvigil reads up to ${FORMAT}. It was written by a newer release: upgrade podvigil.`,
      );
    }
    return (item.format < FORMAT ? fromFormat1(this.#spec.kind, item.body) : item.body) as T;
  }

  #toItem(id: string, record: T, old: Item | undefined, { pk, sk } = this.#key(id)): Item {
    const { table, scopedKey, clock } = this.#context;
    const { kind, hasChangeFeed, indexKeys } = this.#spec;
    const { list, name, node, dueAt, expiresAt } = indexKeys?.(record, id) ?? {};
    const scoped = (key: IndexKey | undefined) =>
      key && { partition: scopedKey(key.partition), sort: key.sort };
    const item: Item = {
      pk,
      sk,
      version: (old?.version ?? 0) + 1,
      format: FORMAT,
      body: record,
      brief: list?.summary,
      indexes: {
        list: scoped(list),
        name: scoped(name),
        node: scoped(node),
        due: dueAt === undefined ? undefined : scoped(dueKey(kind, id, dueAt, expiresAt)),
      },
      expiresAt,
    };
    if (hasChangeFeed && table.hasChangeFeed)
      item.indexes.changed = feedKey(scopedKey(feedOf(kind)), item, old, clock.now());
    return item;
  }
}
