import type { IndexEntry, Store } from '../../../shared/store/store.ts';
import { toToken } from './inputs.ts';

export interface Listing<Summary> {
  /** Read one after the other. */
  parts: { partition: string; newestFirst?: boolean; above?: string }[];
  limit: number;
  cursor?: { part: number; after?: string };
  keep?(brief: Summary): boolean;
}

/** A narrow filter on a long index gives a short page and a cursor, not a slow request. */
const MAX_ENTRIES_READ = 20_000;

/** One page of the list index. The cursor is null only when there is nothing more. */
export async function pageOf<Summary>(
  store: Store,
  { parts, limit, cursor, keep }: Listing<Summary>,
): Promise<{ found: IndexEntry<Summary>[]; cursor: string | null }> {
  const found: IndexEntry<Summary>[] = [];
  let read = 0;
  for (const [part, { partition, newestFirst, above }] of parts.entries()) {
    if (part < (cursor?.part ?? 0)) continue;
    let after = part === cursor?.part ? cursor.after : undefined;
    const bounds = newestFirst ? { above, below: after, descending: true } : { above: after ?? above };
    for await (const entry of store.scan<Summary>('list', partition, {
      ...bounds,
      limit: Math.max(limit + 1, keep ? 200 : 0),
    })) {
      const wanted = keep?.(entry.brief) ?? true;
      if ((wanted && found.length === limit) || read++ === MAX_ENTRIES_READ)
        return { found, cursor: toToken({ part, after }) };
      if (wanted) found.push(entry);
      after = entry.sort;
    }
  }
  return { found, cursor: null };
}
