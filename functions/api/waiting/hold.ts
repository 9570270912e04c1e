import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { withNewestConfig } from '../../../shared/services/deps.ts';
import type { Listen, Wait, Waiting } from './wait.ts';
import { lookOnce, whileStale } from './wait.ts';

/** Keeps a request open, and looks again whenever what it listens to is written. */
export const holding = (signal: AbortSignal | undefined, endsBy = Infinity): Waiting => ({
  signal,
  endsBy,
  backWithin: (waitMs) => waitMs,
  leaseTtl: { usual: MINUTE, first: Infinity },
  async until(deps, wait) {
    if (wait.timeoutMs === 0) return lookOnce(deps, wait);
    deps.metrics.count('open_waits');
    return hold(deps, wait, signal, endsBy).finally(() => deps.metrics.count('open_waits', {}, -1));
  },
});

/**
 * Long waits end together, up to 100 ms early. Their clients then ask again together, and a crowd's renewals share a
 * commit and one pass over the line.
 */
const endOf = (now: number, timeoutMs: number): number =>
  timeoutMs < 15 * SECOND ? now + timeoutMs : Math.floor((now + timeoutMs) / 100) * 100;

export async function hold<T, D extends Deps>(
  deps: D,
  { timeoutMs, look, minIntervalMs = 0, changesOnlyByWrites }: Wait<T, D>,
  signal: AbortSignal | undefined,
  endsBy = Infinity,
): Promise<T> {
  const { store, clock } = deps;
  const deadline = Math.min(endOf(clock.monotonic(), timeoutMs), endsBy);
  const subscriptions = new Map<string, () => void>();
  // A crowd keeps thousands of these open, and an AbortSignal for each sleep would be a good part of their memory.
  let isWoken = false;
  let endSleep = () => {};
  const wake = () => {
    isWoken = true;
    endSleep();
  };
  const listen: Listen = (channel, how) => {
    if (!subscriptions.has(channel))
      subscriptions.set(channel, how?.attend?.(wake) ?? store.subscriptions.subscribe(channel, wake));
  };
  signal?.addEventListener('abort', wake);
  try {
    for (let round = 0; ; round++) {
      const lookedAt = clock.monotonic();
      isWoken = false;
      const { value, done, againInMs = whileStale() } = await look(withNewestConfig(deps), listen);
      const left = deadline - clock.monotonic();
      if (done || left <= 0 || signal?.aborted) return value;

      const pollDelay = store.changes.pollDelay(round);
      if (!isWoken)
        await new Promise<void>((resolve) => {
          const cancel = clock.setTimer(Math.min(left, againInMs, pollDelay), resolve);
          endSleep = () => {
            cancel();
            resolve();
          };
        });
      if (changesOnlyByWrites && pollDelay === Infinity && left <= againInMs && !isWoken) return value;
      const rest = lookedAt + minIntervalMs - clock.monotonic();
      if (rest > 0) await clock.sleep(rest, signal);
      if (signal?.aborted) return value;
    }
  } finally {
    signal?.removeEventListener('abort', wake);
    for (const unsubscribe of subscriptions.values()) unsubscribe();
  }
}
