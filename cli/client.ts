import { Client } from '../client/client.ts';
import type { ClientFlags } from './flags.ts';

export const clientFor = ({ url }: ClientFlags): Client => new Client({ url });

/** Follows a listing's cursor to its end, or to `max` items. */
export async function fetchAll<Item>(
  client: Client,
  path: string,
  field: string,
  input: Record<string, string | undefined>,
  max = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | null = null;
  do {
    const page: Record<string, Item[]> & { cursor: string | null } = await client.request('GET', path, {
      input: { ...input, cursor, limit: Math.min(1000, max - items.length) },
    });
    items.push(...(page[field] ?? []));
    cursor = page.cursor;
  } while (cursor && items.length < max);
  return items;
}
