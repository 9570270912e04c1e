import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configFrom } from '../../../shared/config/load.ts';
import { mergePod, noFacts } from '../../../shared/domain/facts/merge-pod.ts';
import { observePod } from '../../../shared/domain/facts/observe.ts';
import { spend } from '../../../shared/domain/reaping/budget.ts';
import { decideReap } from '../../../shared/domain/reaping/decide.ts';
import { poolFor } from '../../../shared/domain/settings/pools.ts';
import { judgeInPool } from '../../../shared/domain/verdict/judge-in-pool.ts';
import { status } from '../../support/kubelet.ts';

function decide(pool, labels, state) {
  const config = configFrom({
    pools: { p: { namespace: 'ci', selector: 'app', ...pool, reap: { mode: 'on', ...pool.reap } } },
  });
  const raw = {
    metadata: { namespace: 'ci', name: 'a', uid: 'u', labels: { app: 'x', ...labels } },
    spec: { restartPolicy: 'Never' },
    status: state,
  };
  const snapshot = observePod(raw, { epoch: 0, rv: '1', at: Date.now() }, config.pools);
  const judgement = judgeInPool(config, mergePod(noFacts(snapshot.ref), snapshot), undefined, Date.now());
  return decideReap(snapshot.pod, judgement, judgement.pool, Date.now()).decision;
}

const minutesAgo = (minutes) => status.failed({ since: minutes * 60_000 });
const now = { failedAfter: 0 };
const airflow = { preset: 'airflow', reap: now };
const executor = { kubernetes_executor: 'True' };
const tekton = { 'tekton.dev/taskRun': 't' };

test.each([
  ['the default delay holds', {}, {}, minutesAgo(4), 'keep'],
  ['and ends', {}, {}, minutesAgo(6), 'due'],
  ['buildx goes at once', { preset: 'buildx' }, {}, minutesAgo(0), 'due'],
  ['so does tofu-controller', { preset: 'tofu-controller' }, {}, minutesAgo(0), 'due'],
  ['SkyPilot goes later than the default', { preset: 'skypilot' }, {}, minutesAgo(6), 'keep'],
  ['unless its own pool says otherwise', { preset: 'skypilot', reap: now }, {}, minutesAgo(0), 'due'],
  ['Tekton stays by default', { preset: 'tekton' }, tekton, minutesAgo(999), 'keep'],
  [
    'and goes only by the choice of its own pool',
    { preset: 'tekton', reap: now },
    tekton,
    minutesAgo(0),
    'due',
  ],
  ['not by that of another preset', { preset: 'buildx', reap: now }, tekton, minutesAgo(999), 'keep'],
  [
    'a Spark driver stays in a pool of all Spark pods',
    { preset: 'spark', reap: now },
    { 'spark-role': 'driver' },
    minutesAgo(999),
    'keep',
  ],
  ["no setting overrides Argo's label", { preset: 'argo', reap: now }, {}, minutesAgo(999), 'keep'],
  [
    'stuckAfter does not lift the never of Tekton',
    { preset: 'tekton', reap: { stuckAfter: 0 } },
    tekton,
    status.waiting('InvalidImageName'),
    'keep',
  ],
  ['a failed Airflow worker is held for its executor', airflow, executor, minutesAgo(9), 'keep'],
  ['and then goes, with no label', airflow, executor, minutesAgo(11), 'due'],
  ['or at once, with it', airflow, { ...executor, airflow_executor_done: 'True' }, minutesAgo(0), 'due'],
  [
    "an operator's pod waits for its label",
    airflow,
    { kubernetes_pod_operator: 'True' },
    minutesAgo(999),
    'keep',
  ],
  ['succeeded pods go by choice', { reap: { succeededAfter: 0 } }, {}, status.succeeded(), 'due'],
  ['stuck pods go by choice', { reap: { stuckAfter: 0 } }, {}, status.waiting('InvalidImageName'), 'due'],
  ['but not one that is only starting', { reap: { stuckAfter: 0 } }, {}, status.waiting(), 'keep'],
  [
    'nor a crash loop in an attempt that is Ready',
    { reap: { stuckAfter: 0 } },
    {},
    {
      ...status.ready({ restartCount: 5, lastState: status.exit() }),
      startTime: new Date(Date.now() - 120_000).toISOString(),
    },
    'keep',
  ],
  ['off is off', { reap: { ...now, mode: 'off' } }, {}, minutesAgo(999), 'keep'],
  ['a failure with no time is counted from now', {}, {}, { phase: 'Failed' }, 'keep'],
])('%s', (_, pool, labels, state, decision) => {
  expect(decide(pool, labels, state)).toBe(decision);
});

test('no minute ever holds more reaps than the budget, and a backlog drains at about its rate', () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 60 }),
      fc.array(fc.nat(200_000), { minLength: 1, maxLength: 200, size: 'max' }),
      (most, arrivals) => {
        let budget = { spent: [], lineEndsAt: 0 };
        const reaps = [];
        for (const line = [...arrivals]; line.length > 0; ) {
          const at = line.sort((a, b) => b - a).pop();
          const result = spend(budget, most, at);
          budget = result.budget;
          if (result.retryAt === undefined) reaps.push(at);
          else line.push(result.retryAt);
        }
        for (const [i, at] of reaps.entries())
          expect((reaps[i + most] ?? Infinity) - at).toBeGreaterThanOrEqual(60_000);
        expect(reaps.at(-1)).toBeLessThan(200_000 + (arrivals.length / most + 2) * 75_000);
      },
    ),
    { seed: 7, numRuns: 60 },
  );
});

test("the arc preset takes in runners, and not the scale set's listener", () => {
  const { pools } = configFrom({ pools: { p: { namespace: '*', preset: 'arc' } } });
  const listener = { 'actions.github.com/scale-set-name': 'ci' };
  expect(poolFor(pools, 'ci', listener)).toBeUndefined();
  expect(poolFor(pools, 'ci', { ...listener, 'actions-ephemeral-runner': 'True' })?.name).toBe('p');
});
