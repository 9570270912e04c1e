import type { Selector } from '../settings/selector.ts';

/** What a request can use. */
export interface Wanted {
  namespace?: string;
  /** Those in which its caller may use the pool. Undefined for all. */
  namespaces?: readonly string[];
  selector?: Selector;
  exclude?: string[];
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
  ended?: true;
  expiresAt: number;
}

/** Hands out the numbers of a pool's tickets, so that their order rests on no clock. */
export interface LineRecord {
  last: number;
}
