import type { Usage } from './meter.ts';

/** Second-hand list prices, in dollars; docs/performance.md repeats them. */
const A_MILLION: Usage = { sqs: 0.4, reads: 0.125, writes: 0.625, invocations: 0.2 };
const A_GB_SECOND = 0.0000133334;
/** As in serverless.yml. */
const GB = 0.5;
/** Assumed, not measured. */
export const INVOCATION_SECONDS = 0.05;

/** `seconds` is how long Lambda runs for it, where that is more than the usual invocation. */
export const dollarsFor = (usage: Usage, seconds = usage.invocations * INVOCATION_SECONDS): number =>
  (usage.sqs * A_MILLION.sqs +
    usage.reads * A_MILLION.reads +
    usage.writes * A_MILLION.writes +
    usage.invocations * A_MILLION.invocations) /
    1e6 +
  seconds * GB * A_GB_SECOND;
