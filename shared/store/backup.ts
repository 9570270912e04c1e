import type { WatcherRecord } from '../domain/records/watcher.ts';
import { ContentionError } from '../lib/errors.ts';
import type { Clock } from '../ports/clock.ts';
import type { Item, Table } from '../ports/table.ts';
import { Collection } from './collection.ts';
import { feedKey, feedOf, kindOf } from './keys.ts';
import { openStore } from './store.ts';

/** An item without what belongs to one table: its version, and its place in the `changed` index. */
export type PortableItem = Omit<Item, 'version'>;

export function toPortable({ pk, sk, format, body, brief, indexes, expiresAt }: Item): PortableItem {
  const { list, due, name, node } = indexes;
  return { pk, sk, format, body, brief, indexes: { list, due, name, node }, expiresAt };
}

/** Returns the function that stores an item of another table's, over whatever has its key. */
export function restorer(table: Table, clock: Clock): (item: PortableItem) => Promise<void> {
  const fed = table.indexes.includes('changed') ? kindsInFeed(table, clock) : [];
  return async (portable) => {
    const old = await table.get(portable);
    const item: Item = { ...portable, indexes: { ...portable.indexes }, version: (old?.version ?? 0) + 1 };
    const [cluster, kind = ''] = [item.pk.split('#')[0], kindOf(item)];
    if (fed.includes(kind))
      item.indexes.changed = feedKey(`${cluster}#${feedOf(kind)}`, item, old, clock.now());
    if (kind === 'watcher') item.body = listingAfresh(item.body as WatcherRecord, old?.body as WatcherRecord);
    if (!(await table.put(item))) throw new ContentionError(`something else is writing ${item.pk}`);
  };
}

function kindsInFeed(table: Table, clock: Clock): string[] {
  const unused = () => ({ version: 0, size: 0, read: async () => new Map(), forget() {} });
  const store = openStore({ table, changes: { pollDelay: () => 0, cache: unused } }, '', clock);
  return Object.values(store).flatMap((part) => (part instanceof Collection && part.kindInFeed) || []);
}

/** The checkpoint may be ahead of the records that came with it or were there, so the next watcher lists the cluster. */
function listingAfresh({ checkpoint }: WatcherRecord, old: WatcherRecord | undefined): WatcherRecord {
  const epoch = Math.max(checkpoint?.epoch ?? 0, old?.checkpoint?.epoch ?? 0);
  return { checkpoint: checkpoint && { ...checkpoint, epoch, relistAt: 0 } };
}
