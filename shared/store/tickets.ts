import type { Ticket } from '../domain/records/ticket.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { cacheList, Query, summaryIn } from './query.ts';

const line = (pool: string) => `line#${pool}`;

function indexKeys(ticket: Ticket): IndexKeys {
  const { pool, number, ended, expiresAt } = ticket;
  return {
    list: ended ? undefined : { partition: line(pool), sort: sortableTime(number), summary: ticket },
    expiresAt,
  };
}

/** The places in the pools' lines, by id. */
export const ticketStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'ticket', hasChangeFeed: true, indexKeys }), {
    /** First come first. */
    lineOf: (pool: string) => new Query(context, 'list', line(pool), summaryIn<Ticket>),
    cacheLineOf: (pool: string) => cacheList(context, 'ticket', line(pool), (ticket: Ticket) => ticket),
  });
