import { expect } from 'vitest';
import { systemClock } from '../../shared/ports/clock.ts';

/** In whole milliseconds, so that a step of exactly a lifetime is never rounded to just short of it. */
const realTime = () => Math.floor(performance.now());

/** A clock that runs in real time until a test stops it or puts it forward. */
export function testClock(start = Date.now()) {
  const timers = new Set();
  const origin = realTime();
  let skipped = 0;
  let stoppedAt: number | undefined;

  const monotonic = () => (stoppedAt ?? realTime()) - origin + skipped;
  function schedule(timer) {
    clearTimeout(timer.handle);
    const left = timer.at - monotonic();
    if (left <= 0 || stoppedAt === undefined)
      timer.handle = setTimeout(
        () => timers.delete(timer) && timer.callback(),
        Math.min(Math.max(0, Math.ceil(left)), 2 ** 31 - 1),
      );
  }

  const clock = {
    monotonic,
    now: () => Math.floor(start + monotonic()),
    setTimer(ms, callback) {
      const timer = { at: monotonic() + ms, callback };
      timers.add(timer);
      schedule(timer);
      return () => timers.delete(timer) && clearTimeout(timer.handle);
    },
    sleep: (ms, signal) =>
      new Promise((resolve) => {
        if (signal?.aborted) return resolve();
        const wake = () => {
          cancel();
          signal?.removeEventListener('abort', wake);
          resolve();
        };
        const cancel = clock.setTimer(ms, wake);
        signal?.addEventListener('abort', wake);
      }),

    advance(ms) {
      skipped += ms;
      timers.forEach(schedule);
    },
    /** Whatever happens next happens within one instant, however slow the machine is. */
    stop() {
      stoppedAt ??= realTime();
      timers.forEach(schedule);
      return clock;
    },
    resume() {
      if (stoppedAt !== undefined) skipped -= realTime() - stoppedAt;
      stoppedAt = undefined;
      timers.forEach(schedule);
    },
    /** Like `expect.poll`, and puts the clock forward before each try. */
    poll: (read, stepMs = 500) => expect.poll(() => clock.advance(stepMs) ?? read(), { interval: 25 }),
  };
  return clock;
}

/** Stands at exactly this time. */
export function stoppedClock(at) {
  const clock = testClock(at).stop();
  clock.advance(-clock.monotonic());
  return clock;
}

/** A host whose time of day is wrong by `aheadMs`, which a test may change. */
export function skewedClock(aheadMs = 0) {
  const clock = { ...systemClock, aheadMs, now: () => Date.now() + clock.aheadMs };
  return clock;
}

/** The environment in which a child process's time of day is wrong by so much. */
export const skewedEnv = (aheadMs) => ({
  NODE_OPTIONS: `--import=data:text/javascript,Date.now=(now=>()=>now()+${aheadMs})(Date.now)`,
});
