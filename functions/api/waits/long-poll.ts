import type { Interest } from '../../../shared/domain/records/subscription.ts';
import { Wakeup } from '../../../shared/lib/concurrency.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { Api } from '../http/route.ts';

/** A channel that is read through an index has an interest. A `local` one is never rung, since another covers it. */
export type Listen = (channel: string, interest?: Interest | 'local') => void;

/** Nothing announces that the table can be trusted again, so a wait on a stale one asks this often. */
export const WHILE_STALE = 5 * SECOND;

/** Waits that began together, as after a restart, would otherwise all read at once, and hold up a death's answer. */
const whileQuiet = () => (4 + Math.random()) * SECOND;

export interface PollResult<T> {
  value: T;
  done: boolean;
  /** Read again within this long, even if nothing was heard. */
  againInMs?: number;
}

export interface PollOptions {
  timeoutMs: number;
  signal: AbortSignal | undefined;
  /** For a read that is costly, on a channel that is busy. */
  minIntervalMs?: number;
  /** False for a poll that no client is waiting on. */
  isRequest?: boolean;
  /** Time alone does not change the value, so where every write is heard, a quiet wait needs no last read. */
  changesOnlyByWrites?: boolean;
}

/**
 * Repeats `read` until it is done or time is up, and returns what it last saw. It calls `listen` before it reads. For a
 * client that sleeps it reads once.
 */
export async function longPoll<T>(
  { store, metrics, clock, sleeper, waitsUntil = Infinity }: Deps & Pick<Api, 'sleeper' | 'waitsUntil'>,
  { timeoutMs, signal, minIntervalMs, isRequest = true, changesOnlyByWrites }: PollOptions,
  read: (listen: Listen, wake: () => void) => Promise<PollResult<T>>,
): Promise<T> {
  if (timeoutMs === 0)
    return (
      await read(
        () => {},
        () => {},
      )
    ).value;

  if (sleeper) {
    const heard = new Map<string, Interest | undefined>();
    const note: Listen = (channel, interest) => interest === 'local' || heard.set(channel, interest);
    const { value, done, againInMs } = await read(note, () => {});
    if (!done) await sleeper.comeBack(heard, againInMs);
    return value;
  }

  const deadline = Math.min(clock.monotonic() + timeoutMs, waitsUntil);
  const subscriptions = new Map<string, () => void>();
  const wakeup = new Wakeup();
  const listen = (channel: string) => {
    if (!subscriptions.has(channel))
      subscriptions.set(channel, store.subscriptions.subscribe(channel, wakeup.wake));
  };
  signal?.addEventListener('abort', wakeup.wake);
  metrics.count('open_waits', {}, Number(isRequest));
  try {
    for (let round = 0; ; round++) {
      const [woken, readAt] = [wakeup.next(), clock.monotonic()];
      const { value, done, againInMs = whileQuiet() } = await read(listen, wakeup.wake);
      const left = deadline - clock.monotonic();
      if (done || left <= 0 || signal?.aborted) return value;
      const pollDelay = store.changes.pollDelay(round);
      await clock.sleep(Math.min(left, againInMs, pollDelay), woken);
      if (changesOnlyByWrites && pollDelay === Infinity && left <= againInMs && !woken.aborted) return value;
      const rest = readAt + (minIntervalMs ?? 0) - clock.monotonic();
      if (rest > 0) await clock.sleep(rest, signal);
      if (signal?.aborted) return value;
    }
  } finally {
    metrics.count('open_waits', {}, -Number(isRequest));
    signal?.removeEventListener('abort', wakeup.wake);
    for (const unsubscribe of subscriptions.values()) unsubscribe();
  }
}
