import { hostname } from 'node:os';
import { Client } from '../client/client.ts';
import type { SelectOptions } from '../client/polling.ts';
import type { PoolListing } from '../shared/contract.ts';
import type { ClientFlags } from './flags.ts';
import { printError } from './output/terminal.ts';

/** Node 20 has no WebSocket of its own. */
const webSocket = async () => (await import('ws')).default;

export const clientFor = ({ url }: ClientFlags): Client => new Client({ url, webSocket });

/** Follows a listing's cursor to its end, or to `max` items. It says on stderr what was left out. */
export async function fetchAll<Item>(
  client: Client,
  path: string,
  field: string,
  input: Record<string, string | undefined>,
  max = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  let page: (Record<string, Item[]> & { cursor: string | null; keptSince?: string }) | undefined;
  do {
    page = await client.request<NonNullable<typeof page>>('GET', path, {
      input: { ...input, cursor: page?.cursor, limit: Math.min(1000, max - items.length) },
    });
    items.push(...(page[field] ?? []));
  } while (page.cursor && items.length < max);
  if (page.cursor) printError(`only the newest ${max} ${field} are shown; --limit gives more`);
  else if (page.keptSince)
    printError(`nothing is kept from before ${page.keptSince}; historyFor sets how long`);
  return items;
}

/** What `select` and `run` add to a request for a pod. With `--wait`, an outage at the start is sat out too. */
export const queueing = ({ holder, wait }: SelectOptions): SelectOptions => ({
  holder: holder ?? hostname(),
  reconnectFor: wait,
  onQueued: (position, reason) => printError(`position ${position} in line. ${reason}`),
  onWarning: printError,
});

/** The one pool that was asked for, or else all. */
export const poolNames = async (client: Client, pool: string | undefined): Promise<string[]> =>
  pool ? [pool] : (await client.request<PoolListing>('GET', '/v1/pools')).pools.map(({ name }) => name);
