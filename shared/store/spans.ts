import type { Span } from '../domain/records/span.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import type { StoreContext } from './context.ts';
import { Query, summaryIn } from './query.ts';

const SPANS = 'spans';

/** The write that ends a lease or a ticket lists it here, so that counting it takes no write of its own. */
export const listedSpan = (span: Span | undefined, id: string): IndexKeys['list'] =>
  span && { partition: SPANS, sort: `${sortableTime(span.until)}#${id}`, summary: span };

/** Those that ended from `since` up to but without `before`. */
export const spanQuery = (context: StoreContext) => (since: number, before: number) =>
  new Query(context, 'list', SPANS, summaryIn<Span>, { since, before });
