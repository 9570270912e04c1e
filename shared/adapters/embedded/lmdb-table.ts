import { join } from 'node:path';
import { type Database, open, type RootDatabase } from 'lmdb';
import { LRUCache } from 'lru-cache';
import { DiskFullError, PermanentError, PodvigilError } from '../../lib/errors.ts';
import { isSameJson, object } from '../../lib/json.ts';
import {
  type Entry,
  INDEXES,
  type IndexKey,
  type IndexName,
  type Item,
  type Key,
  MAX_ITEM_BYTES,
  type Page,
  projectsSummary,
  type Range,
  sortableTime,
  type Table,
} from '../../ports/table.ts';

const PAGE = 500;
const LAST = '\uffff';
const EXPIRY = 'expiry';
/** Only this process writes, so nothing needs the change feed. */
const ALL_INDEXES = [...INDEXES.filter((index) => index !== 'changed'), EXPIRY] as const;
const PARSED_CHARACTERS = 12_000_000;
const ABSENT = Symbol('absent');
/** Address space only. A map that has to grow leaves the smaller ones mapped, and each counts as resident. */
const MAP = process.platform !== 'win32' && process.arch.endsWith('64') ? { mapSize: 2 ** 33 } : {};

export const tableOptions = (folder: string) => ({
  path: join(folder, 'table.mdb'),
  // With this on, lmdb makes a promise for each batch that nobody can catch, and a failed commit ends the process.
  eventTurnBatching: false,
  // The writes of one turn of the event loop still share a commit.
  txnStartThreshold: 5000,
  ...MAP,
});

type EntryKey = [index: string, partition: string, sort: string];

/** The embedded table. An item and its index entries are written in one transaction. */
export class LmdbTable implements Table {
  readonly #root: RootDatabase;
  readonly #items: Database<string, [string, string]>;
  readonly #entries: Database<string, EntryKey>;
  /** Parsing is most of a read, so recent items are shared between callers, who must not change them. */
  readonly #parsed = new LRUCache<string, Item | typeof ABSENT>({ maxSize: PARSED_CHARACTERS });
  /** The items whose write is not yet committed. With no other writer, this is all that a version's check must know. */
  readonly #writing = new Set<string>();
  readonly #onClose: () => Promise<void>;
  readonly #onFull: () => void;
  #isFull = false;
  #lastCommitFailed = false;
  #isClosed = false;

  constructor(folder: string, onFull = () => {}, onClose = async () => {}) {
    this.#onClose = onClose;
    this.#onFull = onFull;
    this.#root = open(tableOptions(folder));
    this.#items = this.#root.openDB({ name: 'items', encoding: 'string' });
    this.#entries = this.#root.openDB({ name: 'entries', encoding: 'string' });
    // An export that is killed leaves its snapshot registered. Until that is cleared, no page is reused and the file grows.
    this.#root.on('aftercommit', () => this.#root.readerCheck());
  }

  /** From a failed commit until `resume`, every put is refused without being tried. */
  get isFull(): boolean {
    return this.#isFull;
  }

  resume(): void {
    this.#isFull = false;
  }

  async get(key: Key): Promise<Item | undefined> {
    this.#checkOpen();
    return this.#read(key);
  }

  async getMany(keys: Key[]): Promise<Item[]> {
    this.#checkOpen();
    return keys.flatMap((key) => this.#read(key) ?? []);
  }

  async put(item: Item): Promise<boolean> {
    const text = JSON.stringify(item);
    if (text.length * 3 > MAX_ITEM_BYTES && Buffer.byteLength(text) > MAX_ITEM_BYTES)
      throw new PermanentError(`the item ${item.pk} is larger than 400 KB`);
    if (this.#isFull) throw new DiskFullError();
    this.#checkOpen();
    if (this.#writing.has(nameOf(item)) || (this.#read(item)?.version ?? 0) !== item.version - 1)
      return false;
    await this.#commit(item, item, text);
    return true;
  }

  async children(pk: string, after = ''): Promise<Page<Item>> {
    this.#checkOpen();
    const range = this.#items.getRange({
      start: [pk, after],
      exclusiveStart: true,
      end: [pk, LAST],
      limit: PAGE,
    });
    const items = [...range].map(({ value }): Item => JSON.parse(value));
    return { items, more: items.length === PAGE };
  }

  async query(index: IndexName, partition: string, range: Range): Promise<Page<Entry>> {
    this.#checkOpen();
    const entries = this.#scan(index, partition, { ...range, limit: range.limit + 1 });
    return { items: entries.slice(0, range.limit), more: entries.length > range.limit };
  }

  /** One range is one snapshot, whatever is written meanwhile. */
  async *scan(): AsyncGenerator<Item> {
    this.#checkOpen();
    for (const { value } of this.#items.getRange()) yield JSON.parse(value);
  }

  /** Does what DynamoDB's TTL does, and returns how many items went. */
  async removeExpired(now: number): Promise<number> {
    let total = 0;
    let expired: Entry[];
    do {
      this.#checkOpen();
      const range = { below: sortableTime(now), limit: PAGE };
      expired = this.#scan(EXPIRY, '', range).filter((key) => !this.#writing.has(nameOf(key)));
      total += expired.length;
      await Promise.all(expired.map((key) => this.#commit(key)));
    } while (expired.length === PAGE);
    return total;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const closing = this.#root.close();
    // lmdb waits for its last commit to be flushed, which a failed one never is.
    if (!this.#lastCommitFailed) await closing;
    await this.#onClose();
  }

  /** A read while lmdb is closing makes it throw from a timer, which ends the process. */
  #checkOpen(): void {
    if (this.#isClosed) throw new PodvigilError('the table is closed');
  }

  /** Replaces an item, or removes it. */
  async #commit(key: Key, item?: Item, text = ''): Promise<void> {
    const [name, old] = [nameOf(key), this.#read(key)];
    this.#writing.add(name);
    try {
      // Unlike a transaction's callback, a batch is written by LMDB's own thread.
      await this.#root.batch(() => {
        if (item) this.#items.put([key.pk, key.sk], text);
        else this.#items.remove([key.pk, key.sk]);
        this.#reindex(old, item);
      });
      this.#lastCommitFailed = false;
      // Most new items, such as history, are never read again, and would only push out those that are.
      if (item && old) this.#parsed.set(name, item, { size: text.length });
      else this.#parsed.delete(name);
    } catch (error) {
      const { commitError } = object(error);
      if (!(commitError instanceof Promise)) throw error;
      // lmdb prints the cause itself. A write that only partly fits is an I/O error to it, so the codes tell little.
      commitError.catch(() => {});
      this.#lastCommitFailed = true;
      if (!this.#isFull) {
        this.#isFull = true;
        this.#onFull();
      }
      throw new DiskFullError();
    } finally {
      this.#writing.delete(name);
    }
  }

  #read(key: Key): Item | undefined {
    const name = nameOf(key);
    const known = this.#parsed.get(name);
    if (known) return known === ABSENT ? undefined : known;
    const text = this.#items.get([key.pk, key.sk]);
    const item: Item | undefined = text && JSON.parse(text);
    this.#parsed.set(name, item ?? ABSENT, { size: text?.length ?? 200 + name.length });
    return item;
  }

  #scan(index: string, partition: string, { above = '', below = LAST, descending, limit }: Range): Entry[] {
    const [from, to] = descending ? [below, above] : [above, below];
    const range = this.#entries.getRange({
      start: [index, partition, from],
      end: [index, partition, to],
      exclusiveStart: true,
      reverse: descending,
      limit,
    });
    return [...range].map(({ key, value }) => ({ sort: key[2], ...JSON.parse(value) }));
  }

  #reindex(old: Item | undefined, item: Item | undefined): void {
    for (const index of ALL_INDEXES) {
      const was = placeOf(old, index);
      const is = placeOf(item, index);
      const stays = was?.partition === is?.partition && was?.sort === is?.sort;
      if (was && !stays) this.#entries.remove([index, was.partition, was.sort]);
      if (!item || !is) continue;
      if (
        !stays ||
        (projectsSummary(index) && (old?.expiresAt !== item.expiresAt || !isSameJson(old?.brief, item.brief)))
      )
        this.#entries.put([index, is.partition, is.sort], entryOf(item, index));
    }
  }
}

const nameOf = ({ pk, sk }: Key): string => (sk === '-' ? pk : `${pk}\n${sk}`);

const entryOf = ({ pk, sk, brief, expiresAt }: Item, index: string): string =>
  JSON.stringify(projectsSummary(index) ? { pk, sk, brief, expiresAt } : { pk, sk });

function placeOf(item: Item | undefined, index: (typeof ALL_INDEXES)[number]): IndexKey | undefined {
  if (index !== EXPIRY) return item?.indexes[index];
  return item?.expiresAt === undefined
    ? undefined
    : { partition: '', sort: `${sortableTime(item.expiresAt)}#${item.pk}#${item.sk}` };
}
