import type { Selector } from '../labels/selector.ts';
import type { PodName } from '../snapshots/types.ts';
import type { Span } from './span.ts';

/** What a request can use. */
export interface Wanted {
  namespace?: string;
  /** Those in which its caller may use the pool. Undefined for all. */
  namespaces?: readonly string[];
  selector?: Selector;
  exclude?: string[];
  /** It excludes more pods than a ticket can name. No slot is kept for it, since it might not take that one. */
  excludesMore?: true;
  /** The one pod that it asks for. */
  uid?: string;
}

/** A place in a pool's line. The `list` index carries all of it. */
export interface Ticket extends Wanted {
  id: string;
  pool: string;
  /** Lower numbers are served first. */
  number: number;
  since: number;
  holder?: string;
  /** Until then a slot is kept for it. Afterwards it is passed over, but has its place if it comes back. */
  activeUntil: number;
  /** The latest request that sent it. No other is served on it. */
  request?: string;
  /** When its client hung up. */
  leftAt?: number;
  ended?: true;
  span?: Span;
  /** How often it has been served, and what it got the last time. */
  served?: { times: number; pod: PodName; lease?: string };
  /** When it loses its place. */
  expiresAt: number;
}

/** Hands out the numbers of a pool's tickets, so that their order rests on no clock. */
export interface LineRecord {
  last: number;
  /** The last number when its lapsed tickets were last ended, and when that is next to be done. */
  seen?: number;
  dueAt?: number;
}
