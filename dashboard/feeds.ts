import { MINUTE } from '../shared/lib/time.ts';
import { type Failure, request } from './request.ts';

/**
 * The latest answer of each route. Reading one is what refreshes it, so only what is on show is polled, and
 * nothing is while the page is not drawn.
 */

export interface Feed<T> {
  /** The last good answer. It stays the same object until the answer changes. */
  data?: T;
  receivedAt?: number;
  /** Why the latest request failed. */
  failure?: Failure;
}

interface Entry extends Feed<unknown> {
  text?: string;
  /** Infinity while a request is under way. */
  dueAt: number;
  readAt: number;
}

const KEPT_UNREAD_FOR = 5 * MINUTE;
const entries = new Map<string, Entry>();
let announce = () => {};

export function onFeedChange(listener: () => void): void {
  announce = listener;
}

async function refresh(path: string, entry: Entry, every: number): Promise<void> {
  const askedAt = performance.now();
  entry.dueAt = Infinity;
  const answer = await request(path);
  // A slow service is asked less often.
  entry.dueAt = askedAt + Math.max(every, 2 * (performance.now() - askedAt));
  if ('failure' in answer) entry.failure = answer.failure;
  else
    Object.assign(
      entry,
      { failure: undefined, receivedAt: Date.now() },
      answer.text !== entry.text && answer,
    );
  for (const [other, { readAt }] of entries) if (askedAt - readAt > KEPT_UNREAD_FOR) entries.delete(other);
  announce();
}

export function read<T>(path: string, every: number): Feed<T> {
  const entry = entries.get(path) ?? { dueAt: 0, readAt: 0 };
  entries.set(path, entry);
  entry.readAt = performance.now();
  // A refused token is not tried again.
  if (entry.readAt >= entry.dueAt && entry.failure?.status !== 401) void refresh(path, entry, every);
  return entry as Feed<T>;
}

/** What one token could see is not for the next. */
export function forgetFeeds(): void {
  entries.clear();
  announce();
}
