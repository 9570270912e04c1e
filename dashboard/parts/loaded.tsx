import type { ComponentChildren } from 'preact';
import type { Extensible, Feed } from '../feeds.ts';
import type { List } from '../lists.ts';
import { isRefusal } from '../request.ts';
import { Empty, Note, Rows } from './layout.tsx';
import { sentence } from './text.ts';

/** A feed's data, or why there is none. Through an outage old data stays, faded; the page says why, once. */
export function Loaded<T>({
  feed: { data, failure },
  children,
}: {
  feed: Feed<T>;
  children: (data: T) => ComponentChildren;
}) {
  if (failure && isRefusal(failure))
    return (
      <Empty title={failure.status === 403 ? 'This token may not see this' : 'There is nothing to show'}>
        {sentence(failure.detail)}
      </Empty>
    );
  if (!data) return <p class="loading">{failure ? 'Not loaded yet.' : 'Loading…'}</p>;
  return <div class={failure ? 'loaded outdated' : 'loaded'}>{children(data)}</div>;
}

export const MoreButton = ({ feed }: { feed: Extensible<unknown> }) => (
  <button type="button" class="more" onClick={feed.showMore}>
    Show more
  </button>
);

interface ListedProps<T> {
  feed: Extensible<List<T>>;
  /** It is said only once the service has looked at all of them. */
  none?: ComponentChildren;
  children: (item: T) => ComponentChildren;
}

export function Listed<T>({ feed, none, children }: ListedProps<T>) {
  return (
    <Loaded feed={feed}>
      {({ items, hasMore }) => (
        <>
          {items.length > 0 ? (
            <Rows>{items.map(children)}</Rows>
          ) : (
            <Note>{hasMore ? 'None so far; there is more to search.' : none}</Note>
          )}
          {hasMore && <MoreButton feed={feed} />}
        </>
      )}
    </Loaded>
  );
}

export const hasAny = ({ data }: Feed<List<unknown>>): boolean => data !== undefined && data.items.length > 0;
