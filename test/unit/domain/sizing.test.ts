import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inParts, sizingOf, spanTotalsOf } from '../../../shared/domain/report/sizing.ts';
import { HOUR, hourOf, SECOND } from '../../../shared/lib/time.ts';

const START = Date.parse('2026-03-01T00:00:00Z');
const span = (namespace, from, ms, waitedMs = 0) => ({
  pool: 'p',
  namespaces: [namespace],
  from: START + from,
  until: START + from + ms,
  waitedMs,
});
const byHour = (spans) =>
  [...new Set(spans.map(({ until }) => hourOf(until)))].flatMap((hour) =>
    spanTotalsOf(spans.filter(({ until }) => hourOf(until) === hour)),
  );
const demandAt = (spans, at) => spans.filter(({ from, until }) => from <= at && at < until).length;

test('the totals of hours and namespaces give the peak and the waits of the spans themselves', () => {
  const any = fc
    .tuple(fc.constantFrom('a', 'b'), fc.nat(5 * HOUR), fc.nat(3 * HOUR), fc.nat(HOUR))
    .map((parts) => span(...parts));
  fc.assert(
    fc.property(fc.array(any, { minLength: 1, maxLength: 40 }), fc.nat(4), (all, hours) => {
      const since = START + hours * HOUR;
      const spans = all.filter(({ until }) => until >= since);
      const { peak, peakAt, waitSeconds } = sizingOf({ name: 'p' }, byHour(spans), since);
      expect(peak).toBe(Math.max(0, ...spans.map(({ from }) => demandAt(spans, Math.max(from, since)))));
      if (peakAt) expect(demandAt(spans, Date.parse(peakAt))).toBe(peak);
      const waits = spans.map(({ waitedMs }) => waitedMs).sort((a, b) => a - b);
      expect(waitSeconds === null).toBe(waits.length === 0);
      if (!waitSeconds) return;
      const median = waits[Math.ceil(waits.length / 2) - 1];
      expect(waitSeconds.longest).toBe(waits.at(-1) / SECOND);
      expect(waitSeconds.median).toBeGreaterThanOrEqual(median / SECOND);
      expect(waitSeconds.median).toBeLessThanOrEqual((median * 1.05 + 1) / SECOND);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a busy hour is measured less often, and never gives a peak that there was not', () => {
  const busy = Array.from({ length: 5000 }, (_, i) => span('a', i * 700, 1 + ((i * 7919) % 90_000)));
  const spans = [...busy, span('b', 1234, HOUR)];
  const { peak, peakAt, stepSeconds, peakPods } = sizingOf(
    { name: 'p', maxLeasesPerPod: 4 },
    byHour(spans),
    START,
  );
  const measured = Array.from({ length: 400 }, (_, i) => demandAt(spans, START + i * 10 * SECOND));
  expect({ stepSeconds, peak, peakPods }).toEqual({
    stepSeconds: 10,
    peak: Math.max(...measured),
    peakPods: Math.ceil(peak / 4),
  });
  expect(demandAt(spans, Date.parse(peakAt))).toBe(peak);
});

test('thousands of namespaces are stored in parts that each fit the table', () => {
  const totals = spanTotalsOf(Array.from({ length: 4000 }, (_, i) => span(`team-${i}`, i, SECOND)));
  const parts = inParts(totals);
  expect(parts.flat()).toEqual(totals);
  expect(Math.max(...parts.map((part) => JSON.stringify(part).length))).toBeLessThan(210_000);
});
