import { type Content, h, type View } from '../dom.ts';
import type { Extensible, Feed } from '../feeds.ts';
import type { List } from '../lists.ts';
import { isRefusal } from '../request.ts';
import { empty, note, rows } from './parts.ts';
import { sentence } from './time.ts';

/** A feed's data, or why there is none. Through an outage old data stays, faded; the page says why, once. */
export function loaded<T>({ data, failure }: Feed<T>, show: (data: T) => Content): Content {
  if (failure && isRefusal(failure))
    return empty(
      failure.status === 403 ? 'This may not be read' : 'There is nothing to show',
      sentence(failure.detail),
    );
  if (!data) return h('p', { class: 'loading' }, failure ? 'Not loaded yet.' : 'Loading…');
  return h('div', { class: failure ? 'loaded outdated' : 'loaded' }, show(data));
}

export const moreButton = ({ showMore }: Extensible<unknown>): View =>
  h('button', { type: 'button', class: 'more', key: 'more', onclick: showMore }, 'Show more');

/** It says that there are none only once the service has looked at all of them. */
export const listed = <T>(feed: Extensible<List<T>>, toRow: (item: T) => View, none: Content): Content =>
  loaded(feed, ({ items, hasMore }) => [
    items.length > 0
      ? rows(items.map(toRow))
      : hasMore
        ? note('None so far; there is more to search.')
        : none,
    hasMore && moreButton(feed),
  ]);

/** The same under a heading, both of which are left out while the list is empty. */
export const listedIfAny = <T>(
  heading: string,
  feed: Extensible<List<T>>,
  toRow: (item: T) => View,
): Content => !isEmpty(feed) && h('div', { key: heading }, h('h3', {}, heading), listed(feed, toRow, null));

export const isEmpty = ({ data }: Feed<List<unknown>>): boolean => data?.items.length === 0 && !data.hasMore;
