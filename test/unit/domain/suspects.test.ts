import { expect, test } from 'vitest';
import { findSuspects } from '../../../shared/domain/nodes/suspects.ts';
import { blameIn, recent, withDeath, withSuccess } from '../../../shared/domain/nodes/tally.ts';
import { DAY, HOUR, MINUTE } from '../../../shared/lib/time.ts';
import { dice } from '../../support/faults/dice.ts';

const START = Date.parse('2026-03-02T00:00:00Z');

/** Feeds ends of pods to the same functions as the service does. */
function cluster(size) {
  const tallies = new Array(size).fill(undefined);
  return {
    end(node, job, kind, at = START, more = {}) {
      const verdict = {
        state: 'failed',
        cause: { kind, ...more },
        retryable: true,
        namespace: 'ml',
        labels: {},
        owner: { kind: 'Job', name: job },
      };
      const blame = blameIn(verdict, at);
      if (kind === 'completed') tallies[node] = withSuccess(tallies[node], at);
      else if (blame) tallies[node] = withDeath(tallies[node], blame, at) ?? tallies[node];
    },
    suspects: (now = START, problems = {}) =>
      Object.keys(
        findSuspects(
          tallies.map((tally, node) => ({
            name: String(node),
            tally: recent(tally, now),
            problem: problems[node],
          })),
        ),
      ).map(Number),
  };
}

const tenTimes = (work) => Array.from({ length: 10 }, (_, i) => work(i));

test('ten deaths of ten jobs with no success convict even the only node, until they are a day old', () => {
  const { end, suspects } = cluster(1);
  tenTimes((i) => end(0, `job-${i}`, 'node-fault'));
  expect(suspects()).toEqual([0]);
  expect(suspects(START + DAY + 1)).toEqual([]);
});

test.each([
  ['one gang', (end, i) => end(0, 'gang', 'node-fault', START + i)],
  ['one outage', (end, i) => end(0, `job-${i}`, 'node-lost', START + i * MINUTE)],
  ["the jobs' own errors", (end, i) => end(0, `job-${i}`, i % 2 ? 'oom-killed' : 'exit-error')],
  ['a node that is only full', (end, i) => end(0, `job-${i}`, 'rejected', START, { reason: 'OutOfcpu' })],
  ['a fault on every node', (end, i) => [0, 1, 2].map((node) => end(node, `job-${i}`, 'network'))],
])('%s blames nobody', (_, happen) => {
  const { end, suspects } = cluster(30);
  tenTimes((i) => happen(end, i));
  expect(suspects(START + HOUR)).toEqual([]);
});

test.each([3, 4, 10, 19])('of %i nodes, a second bad one does not clear the first', (size) => {
  const { end, suspects } = cluster(size);
  for (let node = 2; node < size; node++) tenTimes((i) => end(node, `good-${i}`, 'completed'));
  tenTimes((i) => end(0, `job-${i}`, 'node-fault'));
  expect(suspects()).toEqual([0]);
  tenTimes((i) => end(1, `other-${i}`, 'node-fault'));
  expect(suspects()).toEqual([0, 1]);
});

test("a detector's condition makes a suspect, unless too many nodes have one", () => {
  const { suspects } = cluster(20);
  expect(suspects(START, { 3: 'KernelDeadlock' })).toEqual([3]);
  const broken = (count) =>
    Object.fromEntries(Array.from({ length: count }, (_, i) => [i, 'KernelDeadlock']));
  expect(cluster(4).suspects(START, broken(3))).toEqual([0, 1, 2]);
  expect(suspects(START, broken(6))).toEqual([]);
});

test('among 500 nodes, with broken jobs and spot losses, 90% of the bad are found and under 0.2% of the good blamed', () => {
  const [NODES, BAD, SEEDS] = [500, 5, 10];
  const blamed = { bad: 0, good: 0 };
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { random } = dice(seed);
    const { end, suspects } = cluster(NODES);
    const killRates = Array.from({ length: BAD }, () => 0.2 + 0.6 * random());
    const ever = new Set();
    // A day of 10,000 jobs, which is about 50 pods for each node.
    for (let job = 0; job < 10_000; job++) {
      const at = START + (job * DAY) / 10_000;
      const draw = random();
      const own = draw < 0.08 ? 'exit-error' : draw < 0.085 ? 'network' : undefined;
      const pods = random() < 0.2 ? 8 : 1;
      for (let pod = 0; pod < pods; pod++) {
        const node = Math.floor(random() * NODES);
        const fault = random() < (killRates[node] ?? 0.003) ? 'node-fault' : undefined;
        end(node, `job-${job}`, fault ?? own ?? 'completed', at);
      }
      if (random() < 0.03) {
        const spot = Math.floor(random() * NODES);
        for (let pod = 0; pod < 6; pod++) end(spot, `victim-${job}-${pod}`, 'node-lost', at);
      }
      if (job % 500 === 499) for (const node of suspects(at)) ever.add(node);
    }
    for (const node of ever) blamed[node < BAD ? 'bad' : 'good']++;
  }

  expect(blamed.bad / (BAD * SEEDS)).toBeGreaterThanOrEqual(0.9);
  expect(blamed.good / ((NODES - BAD) * SEEDS)).toBeLessThan(0.002);
}, 120_000);
