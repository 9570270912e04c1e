import { sleep } from '../lib/time.ts';

/** Time is passed in, so that tests can drive it. */
export interface Clock {
  /** The time of day, in epoch milliseconds. */
  now(): number;
  /** Milliseconds that never go back, for measuring how long something takes. */
  monotonic(): number;
  /** Resolves early, without an error, when the signal fires. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** Returns the function that cancels it. */
  setTimer(ms: number, callback: () => void): () => void;
}

/** How many milliseconds the host's clock is ahead of the cluster's. */
export interface Skew {
  /** Undefined unless the API server has lately been heard. */
  measured(): number | undefined;
  /** Takes another process's measurement, for want of one's own. */
  assume(ms: number): void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  sleep,
  setTimer(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};
