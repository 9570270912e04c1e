import { ContentionError, NewerFormatError } from '../lib/errors.ts';
import { backOff, type Clock, sleep } from '../lib/time.ts';
import { type IndexKey, type Item, type Key, sortableTime, type Table } from '../ports/table.ts';
import { feedOf, placeInFeed } from './change-feed.ts';
import type { Changes } from './changes.ts';

/** The version of what is stored. Raise it with a migration in `#open`, and keep the old sample in the tests. */
export const FORMAT = 1;
const WRITE_ATTEMPTS = 40;

/** How one kind of record is filed. Everything is derived from the record, so an index cannot disagree with it. */
export interface IndexSpec<T> {
  kind: string;
  /** Its lists are kept in memory, so a shared table gives it a change feed. */
  followed?: true;
  file?(record: T): {
    list?: IndexKey & { brief: unknown };
    name?: IndexKey;
    node?: IndexKey;
    dueAt?: number;
    expiresAt?: number;
  };
}

export interface StoreContext {
  table: Table;
  changes: Changes;
  clock: Clock;
  /** Puts the cluster before a name, since several clusters may share one table. */
  topic(name: string): string;
}

/** Returns the new record, or undefined to leave it as it is. It may be run again, on a newer record. */
export type Edit<T> = (record: T | undefined) => T | undefined | Promise<T | undefined>;

export interface Edited<T> {
  before: T | undefined;
  after: T | undefined;
}

interface Pending<T> {
  edit: Edit<T>;
  resolve(result: Edited<T>): void;
  reject(error: unknown): void;
}

/** An id is `name`, or `parent|child` for records that are read together. */
export const idOf = ({ pk, sk }: Key): string =>
  pk.split('#').slice(2).join('#') + (sk === '-' ? '' : `|${sk}`);

export const kindOf = ({ pk }: Key): string | undefined => pk.split('#')[1];

/** Typed records of one kind, written by compare-and-set. */
export class Collection<T> {
  readonly #shelf: StoreContext;
  readonly #filing: IndexSpec<T>;
  readonly #prefix: string;
  readonly #waiting = new Map<string, Pending<T>[]>();

  constructor(shelf: StoreContext, filing: IndexSpec<T>) {
    this.#shelf = shelf;
    this.#filing = filing;
    this.#prefix = shelf.topic(`${filing.kind}#`);
  }

  /** The topic on which writes to this record are announced. */
  topic(id: string): string {
    return this.#key(id).pk;
  }

  async get(id: string): Promise<T | undefined> {
    return this.#open(await this.#shelf.table.get(this.#key(id)));
  }

  /** In the order of `ids`, leaving out what does not exist. */
  async getMany(ids: string[]): Promise<T[]> {
    const items = await this.#shelf.table.getMany([...new Set(ids)].map((id) => this.#key(id)));
    const byId = new Map(items.map((item) => [idOf(item), item]));
    return ids.flatMap((id) => this.#open(byId.get(id)) ?? []);
  }

  async *children(parent: string): AsyncGenerator<T> {
    let after: string | undefined;
    do {
      const { items, more } = await this.#shelf.table.children(this.#key(parent).pk, after);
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
    const { table, changes } = this.#shelf;
    for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
      const old = await table.get(this.#key(id));
      const original = this.#open(old);
      let record = original;
      const answers: (() => void)[] = [];
      for (const { edit, resolve, reject } of batch) {
        try {
          const result = { before: record, after: (await edit(record)) ?? record };
          record = result.after;
          answers.push(() => resolve(result));
        } catch (error) {
          answers.push(() => reject(error));
        }
      }
      if (record === undefined || record === original) return answers;

      const item = this.#toItem(id, record, old);
      if (await table.put(item)) {
        changes.publish(item, old);
        return answers;
      }
      await sleep(Math.random() * backOff(attempt, 4, 200));
    }
    throw new ContentionError(`too many writers on ${this.#filing.kind} ${id}`);
  }

  #key(id: string): Key {
    if (!id.includes('|')) return { pk: this.#prefix + id, sk: '-' };
    const [parent, child = '-'] = id.split('|');
    return { pk: this.#prefix + parent, sk: child };
  }

  #open(item: Item | undefined): T | undefined {
    if (!item || (item.expiresAt !== undefined && item.expiresAt <= this.#shelf.clock.now()))
      return undefined;
    if (item.format > FORMAT) {
      throw new NewerFormatError(
        `the stored data has format ${item.format}, and this podvigil reads up to ${FORMAT}. It was written by a newer release: upgrade podvigil.`,
      );
    }
    return item.body as T;
  }

  #toItem(id: string, record: T, old: Item | undefined): Item {
    const { table, topic, clock } = this.#shelf;
    const { kind, followed } = this.#filing;
    const { list, name, node, dueAt, expiresAt } = this.#filing.file?.(record) ?? {};
    const place = ({ partition, sort }: IndexKey) => ({ partition: topic(partition), sort });
    const indexes: Item['indexes'] = {};
    if (list) indexes.list = place(list);
    if (name) indexes.name = place(name);
    if (node) indexes.node = place(node);
    if (dueAt !== undefined)
      indexes.due = place({ partition: 'due', sort: `${sortableTime(dueAt)}#${kind}#${id}` });

    const { pk, sk } = this.#key(id);
    const version = (old?.version ?? 0) + 1;
    const item = { pk, sk, version, format: FORMAT, body: record, brief: list?.brief, indexes, expiresAt };
    if (followed && !table.exclusive)
      indexes.changed = placeInFeed(topic(feedOf(kind)), item, old, clock.now());
    return item;
  }
}
