import { SECOND, sleep } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';

export interface PollResult<T> {
  value: T;
  done: boolean;
  /** Look again within this long, even if nothing was heard. */
  againInMs?: number;
}

export interface PollOptions {
  timeoutMs: number;
  signal: AbortSignal | undefined;
  /** For a look that is costly, on a topic that is busy. */
  restMs?: number;
}

/**
 * Looks until `look` is done or time is up, and returns what it last saw. `look` calls `listen` before each
 * read, so a write that lands between the read and the sleep is not missed. Writes by other processes are
 * not heard, so with a shared table it also re-reads, with back-off.
 */
export async function until<T>(
  { store, metrics }: Deps,
  patience: PollOptions,
  look: (listen: (topic: string) => void) => Promise<PollResult<T>>,
): Promise<T> {
  const { timeoutMs, signal, restMs = 0 } = patience;
  if (timeoutMs === 0) return (await look(() => {})).value;

  const deadline = performance.now() + timeoutMs;
  const subscriptions = new Map<string, () => void>();
  let stirred = new AbortController();
  const stir = () => stirred.abort(true);
  const listen = (topic: string) => {
    if (!subscriptions.has(topic)) subscriptions.set(topic, store.changes.subscribe(topic, stir));
  };
  signal?.addEventListener('abort', stir);
  metrics.count('open_waits');
  try {
    for (let round = 0; ; round++) {
      stirred = new AbortController();
      const { value, done, againInMs = 5 * SECOND } = await look(listen);
      const left = deadline - performance.now();
      if (done || left <= 0 || signal?.aborted) return value;
      await sleep(
        Math.min(left, againInMs, store.exclusive ? Infinity : Math.min(SECOND, 100 * 2 ** round)),
        stirred.signal,
      );
      if (restMs > 0) await sleep(restMs);
      if (signal?.aborted) return value;
    }
  } finally {
    metrics.count('open_waits', {}, -1);
    signal?.removeEventListener('abort', stir);
    for (const end of subscriptions.values()) end();
  }
}
