import type { IndexName, Key } from './table.ts';

/** An entry of an index, or with no value, the news that it has left. */
export interface Change<T> {
  id: string;
  value: T | undefined;
}

/** The ways in which a cache can learn what is in one partition of an index. */
export interface IndexReader<T> {
  /** The writes that this process hears of, as they are made. */
  subscribe(listener: (change: Change<T>) => void): void;
  scan(): AsyncIterable<Change<T>>;
  page(after: string | undefined, limit: number): Promise<{ rows: Change<T>[]; next: string | undefined }>;
  /** Any process's writes, on a table that has the `changed` index. */
  changesSince(time: number): AsyncIterable<Change<T>>;
  /** Whether what was worked out from a value still holds for its successor. The cache's version then stays. */
  isAsGood?(was: T, is: T): boolean;
  /** Told of each write that the cache applies to the map that it has handed out. */
  onChange?(change: Change<T>): void;
}

/** One partition of an index, in memory. */
export interface IndexCache<T> {
  /** `urgent` is for a caller that is about to give up, and asks for a fresher copy. */
  read(urgent?: boolean): Promise<ReadonlyMap<string, T>>;
  /** For an entry that has expired, which no write announces. */
  forget(id: string): void;
  /** Goes up whenever what `read` returns may have changed in a way that matters. */
  readonly version: number;
  /** As of the last read. */
  readonly size: number;
}

/** What is told of a write: the item's key, its summary, and the partitions that it is in. */
export interface Written extends Key {
  brief?: unknown;
  indexes: Partial<Record<IndexName, { partition: string }>>;
}

export interface Follower {
  publish(item: Written, before: Pick<Written, 'indexes'> | undefined): void;
  /** Some writes may have gone unheard. */
  wakeAll(): void;
}

/** How a process hears of writes that are not its own. */
export interface ChangeSource {
  /** How long a waiting request may sleep after its nth read, if nothing wakes it. */
  pollDelay(round: number): number;
  cache<T>(index: IndexReader<T>): IndexCache<T>;
  /** Where the table itself tells of every write in order, this process's own among them. */
  follow?(follower: Follower): void;
  /** Resolves once all that was written before the call has been told. */
  allHeard?(): Promise<void>;
}
