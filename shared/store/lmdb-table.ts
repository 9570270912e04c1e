import { join } from 'node:path';
import { type Database, open, type RootDatabase } from 'lmdb';
import { PodvigilError } from '../errors.ts';
import {
  type Entry,
  INDEXES,
  type IndexName,
  type Item,
  type Key,
  LARGEST_ITEM,
  type Page,
  type Range,
  sortableTime,
  type Table,
} from './table.ts';

const PAGE = 500;
const LAST = '\uffff';
const EXPIRY = 'expiry';

type EntryKey = [index: string, partition: string, sort: string];

/** The embedded table. An item and its index entries are written in one transaction. */
export class LmdbTable implements Table {
  readonly exclusive = true;
  readonly #root: RootDatabase;
  readonly #items: Database<string, [string, string]>;
  readonly #entries: Database<string, EntryKey>;

  constructor(folder: string) {
    this.#root = open({ path: join(folder, 'table.mdb') });
    this.#items = this.#root.openDB({ name: 'items', encoding: 'string' });
    this.#entries = this.#root.openDB({ name: 'entries', encoding: 'string' });
  }

  async get(key: Key): Promise<Item | undefined> {
    return this.#read(key);
  }

  async getMany(keys: Key[]): Promise<Item[]> {
    return keys.flatMap((key) => this.#read(key) ?? []);
  }

  async put(item: Item): Promise<boolean> {
    const text = JSON.stringify(item);
    if (Buffer.byteLength(text) > LARGEST_ITEM)
      throw new PodvigilError(`the item ${item.pk} is larger than 400 KB`);
    return this.#root.transaction(() => {
      const old = this.#read(item);
      if ((old?.version ?? 0) !== item.version - 1) return false;
      this.#items.put([item.pk, item.sk], text);
      this.#reindex(old, item);
      return true;
    });
  }

  async children(pk: string, after = ''): Promise<Page<Item>> {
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
    const entries = this.#scan(index, partition, { ...range, limit: range.limit + 1 });
    return { items: entries.slice(0, range.limit), more: entries.length > range.limit };
  }

  /** Does what DynamoDB's TTL does. */
  async removeExpired(now: number): Promise<void> {
    let removed: number;
    do {
      removed = await this.#root.transaction(() => {
        const expired = this.#scan(EXPIRY, '', { below: sortableTime(now), limit: PAGE });
        for (const key of expired) {
          this.#reindex(this.#read(key), undefined);
          this.#items.remove([key.pk, key.sk]);
        }
        return expired.length;
      });
    } while (removed === PAGE);
  }

  close(): Promise<void> {
    return this.#root.close();
  }

  #read({ pk, sk }: Key): Item | undefined {
    const text = this.#items.get([pk, sk]);
    return text === undefined ? undefined : JSON.parse(text);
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
    const before = entriesOf(old);
    const after = entriesOf(item);
    for (const [index, { key }] of before) {
      const kept = after.get(index)?.key;
      if (kept?.[1] !== key[1] || kept[2] !== key[2]) this.#entries.remove(key);
    }
    for (const [index, { key, value }] of after) {
      const was = before.get(index);
      if (was?.value !== value || was.key[1] !== key[1] || was.key[2] !== key[2])
        this.#entries.put(key, value);
    }
  }
}

function entriesOf(item: Item | undefined): Map<string, { key: EntryKey; value: string }> {
  const entries = new Map<string, { key: EntryKey; value: string }>();
  if (!item) return entries;
  const { pk, sk, brief, expiresAt } = item;
  const value = JSON.stringify({ pk, sk });
  for (const index of INDEXES) {
    const at = item.indexes[index];
    if (at)
      entries.set(index, {
        key: [index, at.partition, at.sort],
        value: index === 'list' ? JSON.stringify({ pk, sk, brief, expiresAt }) : value,
      });
  }
  if (expiresAt !== undefined)
    entries.set(EXPIRY, { key: [EXPIRY, '', `${sortableTime(expiresAt)}#${pk}#${sk}`], value });
  return entries;
}
