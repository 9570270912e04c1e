import { LRUCache } from 'lru-cache';
import { ContentionError, UsageError } from '../lib/errors.ts';
import type { Clock } from '../ports/clock.ts';
import type { Item, Table } from '../ports/table.ts';
import { FORMAT } from './collection.ts';
import { kindOf } from './keys.ts';
import type { Store } from './store.ts';
import { openStore } from './store.ts';

/** An item without what belongs to one table: its version, and its place in the `changed` index. */
export type PortableItem = Omit<Item, 'version'>;

/** Returns the function that turns an item of any cluster and format into what this table would store over `old`. */
function adopter(table: Table, clock: Clock): (item: PortableItem, old?: Item) => Item {
  const stores = new LRUCache<string, Store>({
    max: 100,
    memoMethod: (cluster) => openStore({ table }, cluster, clock),
  });
  return (item, old) => {
    const collection = stores.memo(item.pk.split('#')[0] ?? '').kinds.get(kindOf(item) ?? '');
    if (!collection)
      throw new UsageError(`the record ${item.pk} is of a kind that this podvigil does not know`);
    return collection.adopt({ ...item, version: 0 }, old);
  };
}

/** A copy that is served beside its original must not take the original's marks for its own. */
const isPortable = (item: PortableItem) => kindOf(item) !== 'installation';

/** The items of a table, in the present format. */
export async function* portableItems(table: Table, clock: Clock): AsyncGenerator<PortableItem> {
  const adopt = adopter(table, clock);
  for await (const item of table.scan()) {
    if (!isPortable(item)) continue;
    const { pk, sk, format, body, brief, indexes, expiresAt } = item.format < FORMAT ? adopt(item) : item;
    const { list, due, name, node } = indexes;
    yield { pk, sk, format, body, brief, indexes: { list, due, name, node }, expiresAt };
  }
}

/** Returns the function that stores an item of another table's. */
export function restorer(table: Table, clock: Clock): (item: PortableItem) => Promise<void> {
  const adopt = adopter(table, clock);
  return async (item) => {
    if (isPortable(item) && !(await table.put(adopt(item, await table.get(item)))))
      throw new ContentionError(`something else is writing ${item.pk}`);
  };
}
