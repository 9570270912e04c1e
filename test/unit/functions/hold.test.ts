import { setMaxListeners } from 'node:events';
import { expect, test } from 'vitest';
import { hold } from '../../../functions/api/waiting/hold.ts';
import { systemClock } from '../../../shared/ports/clock.ts';

test('quiet waits that began together read again at different times, each within 5 s', async () => {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const delays = [];
  const clock = {
    ...systemClock,
    setTimer(ms) {
      if (delays.push(ms) === 200) queueMicrotask(() => stop.abort());
      return () => {};
    },
  };
  const deps = { clock, liveConfig: {}, store: { changes: { pollDelay: () => Infinity } } };
  const wait = () => hold(deps, { timeoutMs: 600_000, look: async () => ({ done: false }) }, stop.signal);
  await Promise.all(Array.from({ length: 200 }, wait));
  expect(Math.min(...delays)).toBeGreaterThanOrEqual(4000);
  expect(Math.max(...delays)).toBeLessThanOrEqual(5000);
  expect(Math.max(...delays) - Math.min(...delays)).toBeGreaterThan(500);
});
