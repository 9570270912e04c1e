/**
 * The narrow table that every backend gives, with DynamoDB's rules: indexes may lag, results come in pages,
 * an item stops at 400 KB, and expired items may linger.
 */

export interface Key {
  pk: string;
  sk: string;
}

export const INDEXES = ['list', 'changed', 'due', 'name', 'node'] as const;
export type IndexName = (typeof INDEXES)[number];

/** `changed` holds what `list` does, in the order in which it changed. The others hold only keys. */
export const projectsSummary = (index: string): boolean => index === 'list' || index === 'changed';

export interface IndexKey {
  partition: string;
  /** Unique within the partition, so that it can serve as a cursor. */
  sort: string;
}

export interface Item extends Key {
  /** Goes up by one with each write. */
  version: number;
  format: number;
  body: unknown;
  /** The summary of the body that is projected into the `list` and `changed` indexes. */
  brief?: unknown;
  indexes: Partial<Record<IndexName, IndexKey>>;
  expiresAt?: number;
}

export interface Entry extends Key {
  sort: string;
  brief?: unknown;
  expiresAt?: number;
}

export interface Range {
  /** Both bounds are exclusive. */
  above?: string;
  below?: string;
  descending?: boolean;
  limit: number;
}

export interface Page<T> {
  items: T[];
  /** A short page is not the last unless this is false. */
  more: boolean;
}

export interface Table {
  /** It keeps the `changed` index, since its writers have no other way to hear of each other. */
  readonly hasChangeFeed?: true;
  /** A consistent read. */
  get(key: Key): Promise<Item | undefined>;
  /** Consistent reads, in no order, leaving out what does not exist. */
  getMany(keys: Key[]): Promise<Item[]>;
  /** Writes only over the version before this one (none, for version 1), and says whether it did. */
  put(item: Item): Promise<boolean>;
  /** A consistent read of the items that share a `pk`, in order of `sk`. */
  children(pk: string, after?: string): Promise<Page<Item>>;
  query(index: IndexName, partition: string, range: Range): Promise<Page<Entry>>;
  /** Every item, of every cluster, in no order. Only a backup needs it. */
  scan(): AsyncIterable<Item>;
  close(): Promise<void>;
}

export const MAX_ITEM_BYTES = 400 * 1024;

/** Sorts as text the way it does as a number. */
export const sortableTime = (ms: number): string => String(Math.max(0, Math.round(ms))).padStart(15, '0');
