import type { Clock } from '../../shared/ports/clock.ts';

/** A resumed watch sends its backlog at once, so this much silence means that it has caught up. */
const BACKLOG_ENDS_AFTER = 200;

/** Tells when a resumed watch has sent its whole backlog, which the API server does not say. */
export class CatchUpDetector {
  readonly #clock: Clock;
  readonly #onCaughtUp: () => void;
  #cancel = () => {};

  constructor(clock: Clock, onCaughtUp: () => void) {
    this.#clock = clock;
    this.#onCaughtUp = onCaughtUp;
  }

  /** All that has arrived is handled. A busy process runs timers before it reads sockets, so silence is timed in halves. */
  idle(): void {
    const afterHalf = (callback: () => void) => {
      this.#cancel = this.#clock.setTimer(BACKLOG_ENDS_AFTER / 2, callback);
    };
    this.busy();
    afterHalf(() => afterHalf(this.#onCaughtUp));
  }

  busy(): void {
    this.#cancel();
  }
}
