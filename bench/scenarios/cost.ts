import {
  type Count,
  countIdleMinute,
  countLifetime,
  countRequests,
  countWaiting,
  stackWithPool,
} from '../aws/counts.ts';
import type { Usage } from '../aws/meter.ts';
import { dollarsFor, INVOCATION_SECONDS } from '../aws/prices.ts';
import { type Result, show, type Table } from '../result.ts';
import { sum } from '../support/measure.ts';
import type { Run } from '../support/run.ts';

const FAILING = 0.1;
/** Lambda's long polls of three empty queues: assumed to be five at a time, of 20 s each. */
const EMPTY_POLLS_A_MINUTE = 3 * 5 * 3;
const UNITS = ['sqs', 'reads', 'writes', 'invocations', 'logBytes'] as const;
const ROWS = {
  succeeded: 'A pod that succeeds and is deleted',
  failed: 'A pod that fails and is reaped',
  pick: 'A pick',
  lease: 'A lease, taken and released',
  waiting: 'A minute of waiting for a pod, in long polls',
  holding: 'A minute of holding a lease, in long polls',
  refresh: "A refresh of a pool's cache",
  heartbeat: "A node's heartbeat",
  irrelevant: 'An irrelevant pod update',
};
type Row = keyof typeof ROWS;

/** Counts, and does not time, what the AWS backend uses in a pool of 10 pods and in one of 1,000. */
export async function cost(run: Run): Promise<Result> {
  const prepare = async (size: number) => {
    const stack = await stackWithPool(run, size);
    const [succeeded, failed] = [await countLifetime(stack, 'exit-0'), await countLifetime(stack, 'exit-1')];
    const counts = { succeeded, failed, ...(await countRequests(stack)) };
    return async () => ({ ...counts, ...(await countWaiting(stack)) });
  };
  const [finishSmall, finishLarge] = [await prepare(10), await prepare(1000)];
  const [small, large, idle] = await Promise.all([finishSmall(), finishLarge(), countIdleMinute(run)]);

  const rows = Object.keys(ROWS) as Row[];
  const price = (row: Row, usage: Usage) =>
    dollarsFor(usage, row === 'waiting' || row === 'holding' ? 60 : undefined);
  const mixed = (of: (count: Count) => number) =>
    (1 - FAILING) * of(large.succeeded) + FAILING * of(large.failed);
  const lifetime = mixed(dollarsFor);
  const idleUsage = { ...idle, sqs: idle.sqs + EMPTY_POLLS_A_MINUTE };
  const idleMinute = dollarsFor(idleUsage, 60 + idle.invocations * INVOCATION_SECONDS);
  const steady = ['succeeded', 'failed', 'pick', 'lease', 'waiting', 'holding'] as const;

  return {
    figures: [
      {
        what: 'AWS: a million pod lifetimes',
        value: lifetime * 1e6,
        unit: '$',
        target: { atMost: 55 },
        detail: 'one in ten fails',
      },
      {
        what: 'AWS: cost at 1,000 pods against 10',
        // Without Lambda's time, which would hide the rest. Records deflate a little differently each time.
        value: Math.max(...steady.map((row) => dollarsFor(large[row], 0) / dollarsFor(small[row], 0))),
        unit: '×',
        target: { atMost: 1.05 },
        detail: 'the worst of a lifetime, a pick, a lease and a waiting minute',
      },
      {
        what: 'AWS: units for a node heartbeat or an irrelevant update',
        value: sum(UNITS.map((unit) => large.heartbeat[unit] + large.irrelevant[unit])),
        unit: '',
        target: { atMost: 0 },
      },
    ],
    tables: {
      units: {
        head: [
          'each',
          'SQS requests',
          'read units',
          'write units',
          'invocations',
          'log bytes',
          '$ a million',
        ],
        rows: [
          ...rows.map((row) => [
            ROWS[row],
            ...UNITS.map((unit) =>
              [...new Set([small, large].map((pool) => show(pool[row][unit])))].join(' / '),
            ),
            price(row, large[row]) * 1e6,
          ]),
          ['An idle minute', ...UNITS.map((unit) => idleUsage[unit]), idleMinute * 1e6],
        ],
      },
      bill: bill(idleMinute, lifetime, price('lease', large.lease)),
      partitions: {
        head: ['partition', 'write units a lifetime', 'lifetimes a second that fill its 8 shards'],
        rows: ['list live', 'list gone', 'list history', 'changed changed', 'due due'].map((place) => {
          const units = mixed(({ writesTo }) => writesTo.get(place) ?? 0);
          return [place.split(' ')[1] ?? '', units, (8 * 1000) / units];
        }),
      },
    },
  };
}

const bill = (idleMinute: number, lifetime: number, lease: number): Table => ({
  head: ['pods a day', 'idle, $', 'lifetimes, $', 'a month, $', 'a lease for each, $'],
  rows: [1000, 100_000, 1_000_000].map((aDay) => {
    const [idle, pods] = [idleMinute * 60 * 24 * 30, aDay * 30];
    return [aDay, idle, pods * lifetime, idle + pods * lifetime, pods * lease];
  }),
});
