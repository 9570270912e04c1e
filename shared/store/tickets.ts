import { isRenewal } from '../domain/leases/line.ts';
import type { Ticket } from '../domain/records/ticket.ts';
import { SPANS_KEPT_FOR } from '../domain/report/span.ts';
import { HOUR, hourOf } from '../lib/time.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { cacheList, Query, summaryIn } from './query.ts';
import { listedSpan } from './spans.ts';

const line = (pool: string) => `line#${pool}`;

function indexKeys(ticket: Ticket, id: string): IndexKeys {
  const { pool, number, ended, span, expiresAt } = ticket;
  return {
    list: ended
      ? listedSpan(span, id)
      : { partition: line(pool), sort: sortableTime(number), summary: ticket },
    // By whole hours, so that a renewal moves it in no index.
    expiresAt: hourOf(expiresAt + HOUR) + SPANS_KEPT_FOR,
  };
}

/** The places in the pools' lines, by id. */
export const ticketStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'ticket', hasChangeFeed: true, indexKeys }), {
    /** First come first. */
    lineOf: (pool: string) => new Query(context, 'list', line(pool), summaryIn<Ticket>),
    cacheLineOf: (pool: string) =>
      cacheList(context, 'ticket', line(pool), (ticket: Ticket) => ticket, {
        isAsGood: (was, is) => isRenewal(was, is, context.clock.now()),
      }),
  });
