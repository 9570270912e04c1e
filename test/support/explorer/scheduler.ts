import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { vi } from 'vitest';

/** A request on loopback reaches its handler, and an answer its client, well within this many turns of the event loop. */
const QUIET_AFTER_TURNS = 8;
const MAX_RELEASES_IN_AN_INSTANT = 5000;

/**
 * Decides what happens next. Whatever may be slow in production waits at a gate, and time stands still unless it is
 * passed. Each gate draws a rank as it closes and the highest opens first, so a few are overtaken by a great deal.
 */
export function createScheduler(start, random) {
  const timers = new Set();
  let gates = [];
  let elapsed = 0;
  let activity = 0;
  let alertsOnTheWire = 0;
  const trace = [];

  const onRequest = ({ request }) => {
    alertsOnTheWire++;
    request.once('close', () => {
      alertsOnTheWire--;
      activity++;
    });
  };
  subscribe('http.client.request.start', onRequest);

  /** Resolves once all that can run without a gate opening, or time passing, has run. */
  async function quiet() {
    for (let calm = 0; calm < QUIET_AFTER_TURNS; ) {
      const before = activity;
      await nextTurn();
      calm = activity === before && alertsOnTheWire === 0 ? calm + 1 : 0;
    }
  }

  async function release(count) {
    await quiet();
    for (let opened = 0; opened < count && gates.length > 0; opened++) {
      if (opened === MAX_RELEASES_IN_AN_INSTANT) throw new Error(`the work never ends: ${trace.slice(-9)}`);
      const gate = gates.sort((a, b) => a.rank - b.rank).pop();
      scheduler.note(gate.label);
      gate.open();
      await quiet();
    }
  }

  /** One process's clock and gates. After `kill` its every call fails and its every timer fires, so that it winds up. */
  function host(name) {
    let isDead = false;
    const alive = () => {
      activity++;
      if (isDead) throw new Error('the process is dead');
    };
    const clock = {
      now: scheduler.now,
      monotonic: () => elapsed,
      setTimer(ms, callback) {
        const timer = { clock, at: elapsed + ms, callback };
        timers.add(timer);
        if (isDead || ms <= 0) setImmediate(fire, timer);
        return () => timers.delete(timer);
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
    };
    return {
      clock,
      alive,
      async gate(label) {
        alive();
        await new Promise((open) => gates.push({ clock, label: `${name} ${label}`, rank: random(), open }));
        alive();
      },
      kill() {
        isDead = true;
        for (const gate of gates) if (gate.clock === clock) gate.open();
        gates = gates.filter((gate) => gate.clock !== clock);
        for (const timer of timers) if (timer.clock === clock) setImmediate(fire, timer);
      },
    };
  }

  function fire(timer) {
    activity++;
    if (timers.delete(timer)) timer.callback();
  }

  const scheduler = {
    now: () => start + elapsed,
    trace,
    note: (what) => void trace.push(`${elapsed} ms: ${what}`),
    host,
    release,
    drain: () => release(Infinity),
    /** Leaves the gates as they are. */
    async pass(ms) {
      // Loading a module takes real time, in which this clock must not run on.
      await vi.dynamicImportSettled();
      elapsed += ms;
      [...timers]
        .filter(({ at }) => at <= elapsed)
        .sort((a, b) => a.at - b.at)
        .forEach(fire);
      await quiet();
    },
    /** Opens gates one by one until the promise has settled, and passes time only when there is none. */
    async until(promise) {
      let isDone = false;
      const done = promise.finally(() => {
        isDone = true;
      });
      done.catch(() => {});
      for (let idle = 0; !isDone; ) {
        const wasIdle = gates.length === 0;
        await release(1);
        idle = wasIdle ? idle + 1 : 0;
        if (!isDone && idle > 3) await scheduler.pass(50);
      }
      return done;
    },
    close: () => unsubscribe('http.client.request.start', onRequest),
  };
  return scheduler;
}
