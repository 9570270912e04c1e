import type { IndexCache, IndexReader } from '../ports/changes.ts';
import type { Entry, IndexName, Range } from '../ports/table.ts';
import { sortableTime } from '../ports/table.ts';
import type { StoreContext } from './context.ts';
import { feedOf, idOf, isListedIn } from './keys.ts';

const PAGE = 2000;

export interface Row<T> {
  id: string;
  /** Pass it as `after` to go on from this row. */
  cursor: string;
  value: T;
}

/** From `since` up to but without `before`, in a partition that is sorted by time. */
interface QueryOptions {
  since?: number;
  before?: number;
  newestFirst?: boolean;
}

/** A typed read of one partition of an index. An index may lag behind the records. */
export class Query<T> {
  /** The channel on which writes to the partition are announced. */
  readonly channel: string;
  readonly #context: StoreContext;
  readonly #index: IndexName;
  readonly #read: (entry: Entry) => T;
  readonly #range: Omit<Range, 'limit'>;

  constructor(
    context: StoreContext,
    index: IndexName,
    partition: string,
    read: (entry: Entry) => T,
    { since, before, newestFirst }: QueryOptions = {},
  ) {
    const bound = (time: number | undefined) => (time === undefined ? undefined : sortableTime(time));
    this.channel = context.scopedKey(partition);
    this.#context = context;
    this.#index = index;
    this.#read = read;
    this.#range = { above: bound(since), below: bound(before), descending: newestFirst };
  }

  async page(
    after: string | undefined,
    limit: number,
  ): Promise<{ rows: Row<T>[]; next: string | undefined }> {
    const { table, clock } = this.#context;
    const range = { ...this.#range, limit };
    if (after !== undefined) range[range.descending ? 'below' : 'above'] = after;
    const { items, more } = await table.query(this.#index, this.channel, range);
    const now = clock.now();
    const rows = items
      // In a feed, the entry of an expired item is the only news that it has left its list.
      .filter(({ expiresAt = Infinity }) => expiresAt > now || this.#index === 'changed')
      .map((entry) => ({ id: idOf(entry), cursor: entry.sort, value: this.#read(entry) }));
    return { rows, next: more ? items.at(-1)?.sort : undefined };
  }

  async *scan(after?: string, pageSize = PAGE): AsyncGenerator<Row<T>> {
    let cursor = after;
    do {
      const { rows, next } = await this.page(cursor, pageSize);
      for (const row of rows) yield row;
      cursor = next;
    } while (cursor !== undefined);
  }
}

/** The summary is what the record's `IndexSpec` wrote there. */
export const summaryIn = <Summary>({ brief }: { brief?: unknown }): Summary => brief as Summary;

/** `close` ends its subscription to the table's writes. */
export type ListCache<T> = IndexCache<T> & { close(): void };

/** Keeps a partition of the `list` index in memory, in the way that the backend supplies. */
export function cacheList<Summary, T>(
  context: StoreContext,
  kind: string,
  partition: string,
  toValue: (summary: Summary) => T,
  hooks: Pick<IndexReader<T>, 'isAsGood' | 'onChange'> = {},
): ListCache<T> {
  const read = (entry: { brief?: unknown }) => toValue(summaryIn(entry));
  const list = new Query(context, 'list', partition, read);
  let unsubscribe = () => {};
  const cache = context.changes.cache<T>({
    ...hooks,
    scan: () => list.scan(),
    page: (after, limit) => list.page(after, limit),
    changesSince: (since) =>
      new Query(
        context,
        'changed',
        feedOf(kind),
        (entry) => (isListedIn(entry, list.channel) ? read(entry) : undefined),
        { since },
      ).scan(),
    subscribe: (listener) => {
      unsubscribe = context.subscriptions.subscribe(
        list.channel,
        (item) =>
          item &&
          listener({
            id: idOf(item),
            value: item.indexes.list?.partition === list.channel ? read(item) : undefined,
          }),
      );
    },
  });
  return Object.assign(cache, { close: () => unsubscribe() });
}
