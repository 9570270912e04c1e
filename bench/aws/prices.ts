import { sum } from '../support/measure.ts';
import { UNITS, type Usage } from './meter.ts';

/** Second-hand list prices, in dollars; docs/performance.md repeats them. */
const A_MILLION: Usage = {
  sqs: 0.4,
  reads: 0.125,
  writes: 0.625,
  invocations: 0.2,
  gateway: 1,
  socketMinutes: 0.25,
  logBytes: (0.5 / 1024 ** 3) * 1e6,
};
const A_GB_SECOND = 0.0000133334;
/** As in serverless.yml. */
const GB = 0.5;
/** Assumed, not measured. */
export const INVOCATION_SECONDS = 0.05;

/** `seconds` is how long Lambda runs for it, where that is more than the usual invocation. */
export const dollarsFor = (usage: Usage, seconds = usage.invocations * INVOCATION_SECONDS): number =>
  sum(UNITS.map((unit) => usage[unit] * A_MILLION[unit])) / 1e6 + seconds * GB * A_GB_SECOND;
