import { Wakeup } from '../../../shared/lib/concurrency.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';

export type Listen = (channel: string) => void;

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
}

/** Repeats `read` until it is done or time is up, and returns what it last saw. It calls `listen` before it reads. */
export async function longPoll<T>(
  { store, metrics, clock }: Deps,
  { timeoutMs, signal, minIntervalMs, isRequest = true }: PollOptions,
  read: (listen: Listen, wake: () => void) => Promise<PollResult<T>>,
): Promise<T> {
  if (timeoutMs === 0)
    return (
      await read(
        () => {},
        () => {},
      )
    ).value;

  const deadline = clock.monotonic() + timeoutMs;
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
      const { value, done, againInMs = 5 * SECOND } = await read(listen, wakeup.wake);
      const left = deadline - clock.monotonic();
      if (done || left <= 0 || signal?.aborted) return value;
      await clock.sleep(Math.min(left, againInMs, store.changes.pollDelay(round)), woken);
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
