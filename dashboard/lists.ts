import { object, string } from '../shared/lib/json.ts';
import { type Extensible, read } from './feeds.ts';
import { type Answer, request } from './request.ts';
import { type Query, query } from './route.ts';

/** Listings. A narrow filter gives short pages, even empty ones, so cursors are followed until enough is found. */

export interface List<T, Page = unknown> {
  items: T[];
  /** The first page, for what it says besides its items. */
  first: Page;
  /** The service has not said that this is all. */
  hasMore: boolean;
}

export interface Listing {
  path: string;
  /** The field of the answer that holds the items. */
  field: string;
  filters: Query;
  /** How many are shown at first. */
  size: number;
}

/** How many more each "Show more" brings. */
export const PAGE_SIZE = 50;
const MAX_LIMIT = 1000;
const REQUESTS_PER_PAGE = 20;

async function follow({ path, field, filters, size }: Listing, pages: number): Promise<Answer> {
  const wanted = size + (pages - 1) * PAGE_SIZE;
  const items: unknown[] = [];
  let cursor: string | undefined;
  let first: unknown;
  for (let left = pages * REQUESTS_PER_PAGE; left > 0 && items.length < wanted; left--) {
    const limit = Math.min(MAX_LIMIT, wanted - items.length);
    const answer = await request(`${path}${query({ ...filters, limit, cursor })}`);
    if ('failure' in answer) return answer;
    const page = object(answer.data);
    first ??= page;
    items.push(...[page[field] ?? []].flat());
    cursor = string(page.cursor);
    if (!cursor) break;
  }
  const data: List<unknown> = { items, first, hasMore: Boolean(cursor) };
  return { data, text: JSON.stringify(data) };
}

export const readList = <T, Page = unknown>(listing: Listing, every: number): Extensible<List<T, Page>> =>
  read(`${listing.path}${query({ ...listing.filters, limit: listing.size })}`, every, (pages) =>
    follow(listing, pages),
  );
