import { MINUTE, SECOND } from '../shared/lib/time.ts';
import { setRecent } from './recent.ts';
import { type Answer, type Failure, isRefusal, request } from './request.ts';

/**
 * The latest answer of each route. Reading one is what refreshes it, so only what is on show is polled, and
 * nothing is while the page is not drawn.
 */

export interface Feed<T> {
  /** The last good answer. It stays the same object until the answer changes. */
  data?: T;
  /** By the browser's clock. */
  receivedAt?: number;
  /** Why the latest request failed. */
  failure?: Failure;
}

/** A feed that can be asked for more than its first page. */
export interface Extensible<T> extends Feed<T> {
  showMore(): void;
}

interface Entry extends Extensible<unknown> {
  text?: string;
  pages: number;
  isLoading: boolean;
  dueAt: number;
  readAt: number;
}

type Load = (pages: number) => Promise<Answer>;

const KEPT_UNREAD_FOR = 5 * MINUTE;
const MAX_ENTRIES = 2000;
const RETRY_AFTER = 2 * SECOND;
/** Longer than two draws lie apart. */
const ON_SHOW_FOR = SECOND;
const entries = new Map<string, Entry>();
let announce = () => {};

export function onFeedChange(listener: () => void): void {
  announce = listener;
}

async function refresh(entry: Entry, every: number, load: Load): Promise<void> {
  const [askedAt, pages] = [performance.now(), entry.pages];
  entry.isLoading = true;
  const answer = await load(pages);
  entry.isLoading = false;
  entry.failure = 'failure' in answer ? answer.failure : undefined;
  if ('data' in answer)
    Object.assign(entry, { receivedAt: Date.now() }, answer.text !== entry.text && answer);
  const pause = entry.failure && !isRefusal(entry.failure) ? RETRY_AFTER : every;
  // A slow service is asked less often.
  if (entry.pages === pages) entry.dueAt = askedAt + Math.max(pause, 2 * (performance.now() - askedAt));
  for (const [other, { readAt }] of entries) if (askedAt - readAt > KEPT_UNREAD_FOR) entries.delete(other);
  announce();
}

export function read<T>(path: string, every: number, load: Load = () => request(path)): Extensible<T> {
  const entry: Entry = entries.get(path) ?? {
    pages: 1,
    isLoading: false,
    dueAt: 0,
    readAt: 0,
    showMore() {
      Object.assign(entry, { pages: entry.pages + 1, dueAt: 0 });
      announce();
    },
  };
  setRecent(entries, path, entry, MAX_ENTRIES);
  entry.readAt = performance.now();
  if (!entry.isLoading && entry.readAt >= entry.dueAt) void refresh(entry, every, load);
  return entry as Extensible<T>;
}

/** One outage among the feeds on show, so that the page can say it once. */
export const outage = (): Failure | undefined =>
  [...entries.values()].find(
    ({ failure, readAt }) => failure && !isRefusal(failure) && performance.now() - readAt < ON_SHOW_FOR,
  )?.failure;

/** What one token could see is not for the next. */
export function forgetFeeds(): void {
  entries.clear();
  announce();
}
