import type { Wanted } from './ticket.ts';

/** What a waiter wants of a topic that it reads through an index. With neither field, every change. */
export interface Interest {
  group?: Wanted & { for: 'ready' | 'succeeded' };
  ticket?: Wanted & { id: string; number: number };
}

/** One sleeping client's wish to be told of one topic. */
export interface Subscription extends Interest {
  /** The client's own name for its wait. It is all that a ring carries. */
  waiter: string;
  /** Absent for a client that polls. */
  socket?: string;
  /** There is news, and its client has not asked since. Further changes cost nothing until it has. */
  rung?: true;
  expiresAt: number;
}
