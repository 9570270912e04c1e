import type { Verdict } from '../shared/contract.ts';
import { DAY, formatDuration, sleep } from '../shared/lib/time.ts';
import { type Duration, toMs } from './connection.ts';
import type { HeldLease } from './held-lease.ts';
import { isOrderlyStop } from './retry-policy.ts';

export interface AttemptOptions {
  /** A connection often resets before Kubernetes reports the death, so after an error the pod is watched this long. 4s. */
  linger?: Duration;
  /** How long the work has to end by itself, before its signal fires, once its pod was deleted and has stopped in order. 10s. */
  lingerAfterStop?: Duration;
  /** How long work that ignores its signal is waited for. 5s. */
  windDown?: Duration;
  signal?: AbortSignal;
  onWarning?(message: string): void;
}

/** `release` gives the pod back early. If the pod then dies, the work is neither aborted nor retried. */
export type Work<T> = (
  pod: Verdict,
  signal: AbortSignal,
  lease: { release(): Promise<void> },
) => T | Promise<T>;

/** A timer for longer than about this fires at once. */
const MAX_TIMER_MS = 24 * DAY;

/** Runs the work once. Throws the lease's `LeaseBrokenError` only if the break cost the work its result. */
export async function attempt<T>(held: HeldLease, options: AttemptOptions, work: Work<T>): Promise<T> {
  const lingerMs = Math.min(toMs(options.lingerAfterStop ?? '10s'), MAX_TIMER_MS);
  const interrupted = new AbortController();
  const signal = options.signal ? AbortSignal.any([interrupted.signal, options.signal]) : interrupted.signal;
  signal.throwIfAborted();
  const interruptIfBroken = () => {
    if (held.signal.aborted && !held.isReleased && !signal.aborted) interrupted.abort(held.signal.reason);
  };

  let isWorking = true;
  let lingering: ReturnType<typeof setTimeout> | undefined;
  const onBreak = () => {
    if (!isWorking || lingerMs === 0 || !isOrderlyStop(held.lease)) return interruptIfBroken();
    const { namespace, name } = held.lease.pod;
    lingering = setTimeout(interruptIfBroken, lingerMs);
    options.onWarning?.(
      `${namespace}/${name} has stopped in order; the work has ${formatDuration(lingerMs)} to end by itself`,
    );
  };
  const settled = new AbortController();
  held.signal.addEventListener('abort', onBreak, { signal: settled.signal });
  const abandoned = new Promise<never>((_, reject) => {
    const giveUp = () =>
      sleep(toMs(options.windDown ?? '5s'), settled.signal).then(() => reject(signal.reason));
    signal.addEventListener('abort', giveUp, { signal: settled.signal });
  });

  try {
    const result = await Promise.race([
      work(held.lease.pod, signal, { release: () => held.release() }),
      abandoned,
    ]);
    signal.throwIfAborted();
    return result;
  } catch (error) {
    isWorking = false;
    interruptIfBroken();
    if (!held.isReleased) await sleep(toMs(options.linger ?? '4s'), signal);
    interrupted.signal.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(lingering);
    settled.abort();
    abandoned.catch(() => {});
  }
}
