/** An entry of an index, or with no value, the news that it has left. */
export interface Change<T> {
  id: string;
  value: T | undefined;
}

/** The ways in which a cache can learn what is in one partition of an index. */
export interface IndexReader<T> {
  /** This process's own writes, as they are made. */
  subscribe(listener: (change: Change<T>) => void): void;
  scan(): AsyncIterable<Change<T>>;
  page(after: string | undefined, limit: number): Promise<{ rows: Change<T>[]; next: string | undefined }>;
  /** Any process's writes, on a table that has the `changed` index. */
  changesSince(time: number): AsyncIterable<Change<T>>;
}

/** One partition of an index, in memory. */
export interface IndexCache<T> {
  /** `urgent` is for a caller that is about to give up, and asks for a fresher copy. */
  read(urgent?: boolean): Promise<ReadonlyMap<string, T>>;
  /** Goes up whenever what `read` returns may have changed. */
  readonly version: number;
  /** As of the last read. */
  readonly size: number;
}

/** How a process hears of writes that are not its own. */
export interface ChangeSource {
  /** How long a waiting request may sleep after its nth read, if nothing wakes it. */
  pollDelay(round: number): number;
  cache<T>(index: IndexReader<T>): IndexCache<T>;
}
