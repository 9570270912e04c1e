import type { Clock } from '../../shared/ports/clock.ts';

/** A resumed watch sends its backlog at once, so this much silence means that it has caught up. */
const BACKLOG_ENDS_AFTER = 200;

/** Tells when a resumed watch has sent its whole backlog, which the API server does not say. */
export function catchUpDetector(clock: Clock, onCaughtUp: () => void) {
  let cancel = () => {};
  // A busy process runs its timers before it reads its sockets, so the silence is timed in two halves.
  const afterHalf = (callback: () => void) => {
    cancel();
    cancel = clock.setTimer(BACKLOG_ENDS_AFTER / 2, callback);
  };
  return { idle: () => afterHalf(() => afterHalf(onCaughtUp)), busy: () => cancel() };
}
