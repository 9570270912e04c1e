import { LRUCache } from 'lru-cache';
import { DAY } from '../lib/time.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { cacheList } from './query.ts';

interface NamespaceRecord {
  name: string;
  expiresAt: number;
}

const NAMESPACES = 'namespaces';

/** The namespaces that have had a pod of a pool over all namespaces. They are those that a caller's rights are asked for. */
export function namespaceStore(context: StoreContext) {
  const records = new Collection<NamespaceRecord>(context, {
    kind: 'namespace',
    hasChangeFeed: true,
    indexKeys: ({ name, expiresAt }) => ({
      list: { partition: NAMESPACES, sort: name, summary: name },
      expiresAt,
    }),
  });
  const keptUntil = new LRUCache<string, number>({ max: 10_000 });
  return {
    cacheAll: () => cacheList(context, 'namespace', NAMESPACES, (name: string) => name),
    /** Each write adds a month more than is asked for, so that it is seldom made. */
    async keep(name: string, until: number): Promise<void> {
      if ((keptUntil.get(name) ?? 0) >= until) return;
      const { after } = await records.update(name, (record) =>
        (record?.expiresAt ?? 0) >= until ? undefined : { name, expiresAt: until + 30 * DAY },
      );
      keptUntil.set(name, after?.expiresAt ?? 0);
    },
  };
}
