import type {
  BrakesRecord,
  BudgetRecord,
  LogRecord,
  MemberRecord,
  StatusRecord,
  WatcherRecord,
} from '../domain/records.ts';
import type { Clock } from '../lib/time.ts';
import type { IndexName, Range, Table } from '../ports/table.ts';
import { Changes } from './changes.ts';
import { Collection, type IndexSpec, idOf, kindOf } from './collection.ts';
import * as filings from './indexes.ts';

/** The id of a record of which there is only one. */
export const SINGLETON_ID = 'only';

const PAGE = 2000;

export interface IndexEntry<Summary> {
  id: string;
  kind: string | undefined;
  sort: string;
  brief: Summary;
}

export type Store = ReturnType<typeof openStore>;

/** Every kind of record of one cluster, on either table. */
export function openStore(table: Table, cluster: string, clock: Clock) {
  const changes = new Changes();
  /** The stored name of a partition, which is also the topic on which its changes are announced. */
  const topic = (partition: string) => `${cluster}#${partition}`;
  const collection = <T>(filing: IndexSpec<T>) => new Collection<T>({ table, changes, clock, topic }, filing);

  /** One page of an index, which may lag behind the records. `next` is the bound for the page after it. */
  async function page<Summary>(index: IndexName, partition: string, range: Range) {
    const { items, more } = await table.query(index, topic(partition), range);
    const now = clock.now();
    const found = items
      // In a feed, the entry of an expired item is the only news that it has left its list.
      .filter(({ expiresAt = Infinity }) => expiresAt > now || index === 'changed')
      .map(
        (entry): IndexEntry<Summary> => ({
          id: idOf(entry),
          kind: kindOf(entry),
          sort: entry.sort,
          brief: entry.brief as Summary,
        }),
      );
    return { items: found, next: more ? items.at(-1)?.sort : undefined };
  }

  return {
    exclusive: table.exclusive,
    changes,
    topic,
    page,
    pods: collection(filings.pods),
    nodes: collection(filings.nodes),
    history: collection(filings.history),
    logs: collection(filings.expiring<LogRecord>('log')),
    leases: collection(filings.leases),
    incidents: collection(filings.incidents),
    members: collection(filings.expiring<MemberRecord>('member')),
    incidentLog: collection(filings.incidentLog),
    deliveries: collection(filings.deliveries),
    status: collection<StatusRecord>({ kind: 'status' }),
    watcher: collection<WatcherRecord>({ kind: 'watcher' }),
    brakes: collection<BrakesRecord>({ kind: 'brakes' }),
    budget: collection<BudgetRecord>({ kind: 'budget' }),

    /** Reads an index to its end, a page of `range.limit` at a time. */
    async *scan<Summary = undefined>(
      index: IndexName,
      partition: string,
      range: Partial<Range> = {},
    ): AsyncGenerator<IndexEntry<Summary>> {
      const rest: Range = { ...range, limit: range.limit ?? PAGE };
      for (;;) {
        const { items, next } = await page<Summary>(index, partition, rest);
        for (const entry of items) yield entry;
        if (next === undefined) return;
        rest[rest.descending ? 'below' : 'above'] = next;
      }
    },
  };
}
