import { stackWithPool } from '../aws/counts.ts';
import { timeHearing } from '../aws/hearing.ts';
import { dollarsFor, INVOCATION_SECONDS } from '../aws/prices.ts';
import { countSleepers } from '../aws/sleepers.ts';
import { type Result, show } from '../result.ts';
import type { Run } from '../support/run.ts';

const TARGETS = { lease: 'a lease', pod: "a pod's wait", group: "a group's wait", line: 'a place in line' };
const ROWS = { ...TARGETS, shortLease: 'a lease with a ttl of 60s', polledLease: 'a lease with no socket' };
type Row = keyof typeof ROWS;
const HOLDERS = 5000;
const DEATHS = 20;

/** Waits and leases on Lambda, whose clients sleep between requests. All is counted but the time to hear. */
export async function sleepers(run: Run): Promise<Result> {
  const times = (await timeHearing(run, DEATHS)).sort((a, b) => a - b);
  const count = async (size: number) =>
    countSleepers(await stackWithPool(run, size, { pool: { maxLeasesPerPod: 1 } }));
  const [small, large] = [await count(10), await count(1000)];
  const prices = (row: Row) => [small, large].map((pool) => dollarsFor(pool[row]) * 1e6);
  const aSecond = (HOLDERS * large.lease.invocations) / 60;

  return {
    figures: [
      ...Object.entries(TARGETS).map(([row, what]) => ({
        what: `AWS: a million minutes of ${what}`,
        value: Math.max(...prices(row as Row)),
        unit: '$',
        target: { atMost: 10 },
        detail: `$${prices(row as Row)
          .map(show)
          .join(' at 10 pods, $')} at 1,000`,
      })),
      {
        what: 'AWS: a holder hears of a death, at worst',
        value: Math.max(...times),
        unit: 'ms',
        target: { atMost: 1000 },
        detail: `${DEATHS} deaths, median ${show(times[DEATHS / 2] ?? 0)} ms; without the delays of SQS and Lambda`,
      },
      {
        what: 'AWS: executions that 5,000 holders keep busy',
        value: aSecond * INVOCATION_SECONDS,
        unit: '',
        target: { atMost: 20 },
        detail: `${show(aSecond)} invocations a second, from one holder's count, at an assumed 50 ms`,
      },
    ],
    tables: {
      sleepers: {
        head: ['a minute of', 'gateway requests', 'read units', 'write units', 'invocations', '$ a million'],
        rows: (Object.keys(ROWS) as Row[]).map((row) => [
          ROWS[row],
          ...(['gateway', 'reads', 'writes', 'invocations'] as const).map((unit) =>
            [small, large].map((pool) => show(pool[row][unit])).join(' / '),
          ),
          prices(row).map(show).join(' / '),
        ]),
      },
    },
  };
}
