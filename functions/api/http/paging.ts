import { compareText } from '../../../shared/lib/text.ts';
import type { Query } from '../../../shared/store/query.ts';
import { toToken } from './inputs.ts';

export interface Listing<T> {
  limit: number;
  cursor?: { part: number; after?: string };
  keep?(value: T): boolean;
}

/** A narrow filter on a long index gives a short page and a cursor, not a slow request. */
const MAX_ENTRIES_READ = 20_000;

type Source<T> = Pick<Query<T>, 'scan'>;

/** What is in memory, to be paged in the order of its keys as an index is. */
export const sorted = <T>(rows: { id: string; key: string; value: T }[]): Source<T> => ({
  async *scan(after = '') {
    const rest = rows.filter(({ key }) => key > after).sort((a, b) => compareText(a.key, b.key));
    for (const { id, key, value } of rest) yield { id, cursor: key, value };
  },
});

/** One page of the queries, which are read one after the other. The cursor is null only when there is nothing more. */
export async function pageOf<T>(queries: Source<T>[], { limit, cursor, keep }: Listing<T>) {
  const page = { ids: [] as string[], values: [] as T[], cursor: null as string | null };
  let read = 0;

  for (const [part, query] of queries.entries()) {
    if (part < (cursor?.part ?? 0)) continue;
    let after = part === cursor?.part ? cursor.after : undefined;
    for await (const row of query.scan(after, Math.max(limit + 1, keep ? 200 : 0))) {
      const wanted = keep?.(row.value) ?? true;
      if ((wanted && page.ids.length === limit) || read++ === MAX_ENTRIES_READ)
        return { ...page, cursor: toToken({ part, after }) };
      if (wanted) {
        page.ids.push(row.id);
        page.values.push(row.value);
      }
      after = row.cursor;
    }
  }
  return page;
}

/** Lambda answers with 6 MB at most, and counts the body as a JSON string inside JSON. */
const MAX_LIST_BYTES = 5_500_000;

/** The first of a list, as many as one answer can carry. */
export function fitting<T>(items: T[]): T[] {
  let bytes = 0;
  const end = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(JSON.stringify(item)));
    return bytes > MAX_LIST_BYTES;
  });
  return end < 0 ? items : items.slice(0, end);
}
