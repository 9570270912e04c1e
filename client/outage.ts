import { messageOf } from '../shared/lib/errors.ts';
import { backOff, SECOND, sleep } from '../shared/lib/time.ts';
import { GatewayError, isOutage, ProblemError } from './errors.ts';

export interface RetryOptions {
  /** The time until which an outage is sat out. A function names such a time for each error, outage or not. */
  until?: number | ((error: unknown) => number);
  signal?: AbortSignal | undefined;
  /** Called once, when the failure has outlasted its grace. */
  onWarning?: ((message: string) => void) | undefined;
}

/** A replica closes the connection after `busy`, so a few more tries are likely to reach another. */
const BUSY_GRACE = 2 * SECOND;

/** How long any call asks again in silence. These errors come from the right URL, and often pass at once. */
export const graceOf = (error: unknown): number =>
  error instanceof GatewayError
    ? error.graceMs
    : error instanceof ProblemError && error.code === 'busy'
      ? BUSY_GRACE
      : 0;

/** Asks until there is an answer. When time is up, it throws the last error. */
export async function retry<T>(
  ask: () => Promise<T>,
  { until = 0, signal, onWarning }: RetryOptions,
): Promise<T> {
  let failedAt: number | undefined;
  let warn = onWarning;
  for (let failures = 0; ; failures++) {
    try {
      return await ask();
    } catch (error) {
      signal?.throwIfAborted();
      const now = Date.now();
      failedAt ??= now;
      const graceEnds = failedAt + graceOf(error);
      const end = Math.max(graceEnds, typeof until !== 'number' ? until(error) : isOutage(error) ? until : 0);
      if (now >= end) throw error;
      if (now >= graceEnds) {
        warn?.(`${messageOf(error)}; still waiting`);
        warn = undefined;
      }
      // A throttle is only made worse by being asked often.
      const delay = retryDelay(failures, error instanceof GatewayError ? 4 * SECOND : undefined);
      await sleep(Math.min(delay, end - now), signal);
      signal?.throwIfAborted();
    }
  }
}

/** With jitter, so that the clients of a service that comes back do not all ask in the same moment. */
export const retryDelay = (failures: number, longest = 1.5 * SECOND): number =>
  backOff(failures, SECOND / 4, longest) * (0.5 + Math.random() / 2);
