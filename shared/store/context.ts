import type { ChangeSource } from '../ports/changes.ts';
import type { Clock } from '../ports/clock.ts';
import type { Item, Table } from '../ports/table.ts';
import type { Subscriptions } from './subscriptions.ts';

/** What every collection and query of one cluster shares. */
export interface StoreContext {
  table: Table;
  changes: ChangeSource;
  subscriptions: Subscriptions;
  clock: Clock;
  /** Each collection enters itself here, for a backup to find by an item's kind. */
  kinds: Map<string, { adopt(item: Item, old: Item | undefined): Item }>;
  /** Puts the cluster before a key, since several clusters may share one table. */
  scopedKey(key: string): string;
}
