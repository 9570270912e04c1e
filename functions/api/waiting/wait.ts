/** A route says what its client waits for. Whether the request is held open, or the client sleeps, is not its concern. */

import type { Interest } from '../../../shared/domain/records/subscription.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';

export interface Listening {
  /** For a channel that is read through an index: which of its changes matter. */
  interest?: Interest;
  /** Only this process need listen. A client that sleeps is told by another channel. */
  local?: true;
  /** How this process hears of it, if not by every write. Returns the function that ends that. */
  attend?(wake: () => void): () => void;
}

/** Call it before reading, so that no change falls between the two. */
export type Listen = (channel: string, how?: Listening) => void;

export interface Look<T> {
  value: T;
  done: boolean;
  /** Look again within this long, even if nothing was heard. */
  againInMs?: number;
}

export interface Wait<T, D extends Deps> {
  timeoutMs: number;
  /** It is repeated until it is done or time is up, each time with the newest config. */
  look(deps: D, listen: Listen): Promise<Look<T>>;
  /** For a look that is costly, on a channel that is busy. */
  minIntervalMs?: number;
  /** For a look that reads a whole pool. If `channels` have no news since the client's last request, none is needed. */
  readsPool?: { size(): number; channels: string[] | undefined };
  /** Time alone does not change the value, so where every write is heard, a quiet wait needs no last look. */
  changesOnlyByWrites?: boolean;
}

/** How the client of one request waits. */
export interface Waiting {
  /** Returns what was last seen. */
  until<T, D extends Deps>(deps: D, wait: Wait<T, D>): Promise<T>;
  /** Fires when the client hangs up, or the service is stopping. */
  signal: AbortSignal | undefined;
  /** The monotonic time by which any wait must end, on a host that limits a request. */
  endsBy: number;
  /** How soon a client that asks to wait so long will be heard from again. */
  backWithin(waitMs: number): number;
  /** A lease's ttl unless another is asked for, and the most that it is given until its first renewal. */
  leaseTtl: { usual: number; first: number };
}

/** Nothing announces that the table can be trusted again, so a wait on a stale one asks this often, and not all at once. */
export const whileStale = (): number => (4 + Math.random()) * SECOND;

export const lookOnce = async <T, D extends Deps>(deps: D, wait: Wait<T, D>): Promise<T> =>
  (await wait.look(deps, () => {})).value;
