import type { IncomingMessage } from 'node:http';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Clock, Skew } from '../../ports/clock.ts';

const MEASUREMENT_LASTS = 10 * MINUTE;

export type ClusterClock = ReturnType<typeof clusterClock>;

/** The API server's time: its `Date` header, carried forward by the host's monotonic clock. Until then, the host's. */
export function clusterClock(host: Clock) {
  let offset = host.now() - host.monotonic();
  let heardAt = -Infinity;
  const now = () => Math.floor(host.monotonic() + offset);
  const isMeasured = () => host.monotonic() - heardAt < MEASUREMENT_LASTS;

  const clock: Clock = { ...host, now };
  const skew: Skew = {
    measured: () => (isMeasured() ? host.now() - now() : undefined),
    assume(ms) {
      const assumed = host.now() - ms - host.monotonic();
      if (!isMeasured() && Math.abs(assumed - offset) > SECOND) offset = assumed;
    },
  };

  /** A date has whole seconds, and was written at some point during the call. The clock moves only as far as it must. */
  async function timing(call: () => Promise<IncomingMessage>): Promise<IncomingMessage> {
    const askedAt = host.monotonic();
    const response = await call();
    const date = Date.parse(response.headers.date ?? '');
    if (!Number.isNaN(date)) {
      heardAt = host.monotonic();
      const [lowest, highest] = [date - heardAt, date + SECOND - askedAt];
      // Far out, the early end is taken: a clock that is late deletes nothing too soon.
      offset = offset > highest + SECOND ? lowest : Math.min(Math.max(offset, lowest), highest);
    }
    return response;
  }
  return { clock, skew, timing };
}
