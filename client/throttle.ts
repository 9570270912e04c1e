import { backOff, SECOND, sleep } from '../shared/lib/time.ts';
import { GatewayError } from './errors.ts';

/** What API Gateway answers by itself when it, or the function behind it, is at a limit. */
export const PASSING_STATUSES = [429, 502, 503, 504];

/** Asks again while a gateway refuses, for so long. The jitter is wide, since a throttle refuses many at once. */
export async function pastThrottle<T>(
  forMs: number,
  signal: AbortSignal | undefined,
  ask: () => Promise<T>,
): Promise<T> {
  const deadline = Date.now() + forMs;
  for (let failures = 0; ; failures++) {
    try {
      return await ask();
    } catch (error) {
      const delay = backOff(failures, SECOND / 4, 4 * SECOND) * (0.25 + Math.random() * 0.75);
      if (!(error instanceof GatewayError) || Date.now() + delay >= deadline) throw error;
      await sleep(delay, signal);
    }
  }
}
