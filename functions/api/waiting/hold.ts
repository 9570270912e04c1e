import { Wakeup } from '../../../shared/lib/concurrency.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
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

export async function hold<T, D extends Deps>(
  deps: D,
  { timeoutMs, look, minIntervalMs = 0, changesOnlyByWrites }: Wait<T, D>,
  signal: AbortSignal | undefined,
  endsBy = Infinity,
): Promise<T> {
  const { store, clock } = deps;
  const deadline = Math.min(clock.monotonic() + timeoutMs, endsBy);
  const subscriptions = new Map<string, () => void>();
  const wakeup = new Wakeup();
  const listen: Listen = (channel, how) => {
    if (!subscriptions.has(channel))
      subscriptions.set(
        channel,
        how?.attend?.(wakeup.wake) ?? store.subscriptions.subscribe(channel, wakeup.wake),
      );
  };
  signal?.addEventListener('abort', wakeup.wake);
  try {
    for (let round = 0; ; round++) {
      const [woken, lookedAt] = [wakeup.next(), clock.monotonic()];
      // The spread keeps waits that began together, as after a restart, from all reading at once.
      const { value, done, againInMs = whileStale() } = await look(withNewestConfig(deps), listen);
      const left = deadline - clock.monotonic();
      if (done || left <= 0 || signal?.aborted) return value;

      const pollDelay = store.changes.pollDelay(round);
      await clock.sleep(Math.min(left, againInMs, pollDelay), woken);
      if (changesOnlyByWrites && pollDelay === Infinity && left <= againInMs && !woken.aborted) return value;
      const rest = lookedAt + minIntervalMs - clock.monotonic();
      if (rest > 0) await clock.sleep(rest, signal);
      if (signal?.aborted) return value;
    }
  } finally {
    signal?.removeEventListener('abort', wakeup.wake);
    for (const unsubscribe of subscriptions.values()) unsubscribe();
  }
}
