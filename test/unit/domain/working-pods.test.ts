import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configFrom } from '../../../shared/config/load.ts';
import { mergeNode, noNodeFacts } from '../../../shared/domain/facts/merge-node.ts';
import { mergePod, noFacts } from '../../../shared/domain/facts/merge-pod.ts';
import { observeNode, observePod } from '../../../shared/domain/facts/observe.ts';
import { projectEvent } from '../../../shared/domain/facts/project-event.ts';
import { decideReap } from '../../../shared/domain/reaping/decide.ts';
import { workingContainer } from '../../../shared/domain/reaping/guard.ts';
import { judgeInPool } from '../../../shared/domain/verdict/judge-in-pool.ts';
import { riskOf } from '../../../shared/domain/verdict/node-risk.ts';
import { DAY } from '../../../shared/lib/time.ts';
import { ago, condition, exited, NOW, node, pod, running, waiting } from '../../support/objects.ts';

const AT_ONCE = { mode: 'on', failedAfter: 0, succeededAfter: 0, stuckAfter: 0 };
const now = Date.parse(NOW);

/** Shows podvigil the snapshots in turn, and judges the last. */
function judged(snapshots, settings = {}, at = now) {
  const config = configFrom({
    pools: { p: { namespace: 'ci', selector: '!nothing', reap: AT_ONCE, ...settings } },
  });
  const seen = snapshots.map((raw, i) => observePod(raw, { epoch: 0, rv: `${i + 1}`, at }, config.pools));
  const facts = seen.reduce(mergePod, noFacts(seen[0].ref));
  const judgement = judgeInPool(config, facts, undefined, at);
  return { ...judgement.verdict, ...decideReap(facts.newest.pod, judgement, judgement.pool, at), facts };
}

const rule = {
  restartPolicyRules: [{ action: 'RestartAllContainers', exitCodes: { operator: 'In', values: [88] } }],
};
const inPlace = { terminated: { exitCode: 137, reason: 'RestartingAllContainers' } };

/** A pod that has restarted in place three times, after runs of so many seconds, and is about to run again. */
function restartingEvery(seconds) {
  const age = 3 * seconds + 10;
  const runs = [0, 1, 2].map((restartCount) =>
    pod({
      age,
      spec: rule,
      restartCount,
      state: running((3 - restartCount) * seconds + 5),
      lastState: restartCount ? inPlace : undefined,
    }),
  );
  const conditions = [condition('AllContainersRestarting', 'True', undefined, undefined, 5)];
  const state = waiting('RestartingAllContainers');
  return [...runs, pod({ age, spec: rule, restartCount: 3, state, lastState: inPlace, conditions })];
}

test('restarts in place are a crash loop only if the runs were seen to be short', () => {
  const kept = { state: 'unready', decision: 'keep', stopped: false };
  expect(judged(restartingEvery(3600))).toMatchObject(kept);
  expect(judged(restartingEvery(3600).slice(-1))).toMatchObject(kept);
  expect(judged(restartingEvery(20))).toMatchObject({
    state: 'stuck',
    since: ago(5),
  });
});

test("a runner that has exited has not failed, while a sidecar's rule restarts the pod", () => {
  const raw = pod({ state: exited(1), others: { watchdog: { state: exited(88), spec: rule } } });
  expect(judged([raw], { container: 'runner' })).toMatchObject({
    state: 'unready',
    stopped: false,
    decision: 'keep',
  });
});

test('a pod that was never Ready, because a step ended before the next began, is not stuck', () => {
  const steps = (state) =>
    pod({
      main: 'step-1',
      state: exited(0, 'Completed', 3500, 10),
      others: { 'step-2': state },
      conditions: [condition('Ready', 'False', 'ContainersNotReady', undefined, 3600)],
    });
  const tekton = { preset: 'tekton' };
  const working = steps({ state: running(3400) });
  expect(judged([working], tekton)).toMatchObject({ state: 'unready', cause: null, decision: 'keep' });
  expect(judged([working, steps({ state: running(3400), ready: false })], tekton).state).toBe('unready');
  expect(judged([steps({ state: waiting('ContainerCreating') })], tekton).state).toBe('stuck');
});

test('a pod that is too large keeps its main container and its pool, says that it was cut, and is kept', () => {
  const done = { state: { terminated: { ...exited(0).terminated, message: '語'.repeat(800) } } };
  const others = Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`helper-${i}`, done]));
  const labels = Object.fromEntries(Array.from({ length: 2000 }, (_, i) => [`a-${i}`, 'x']));
  const raw = pod({
    main: 'first',
    ...done,
    others: { ...others, runner: { state: exited(3) } },
    metadata: { labels: { ...labels, z: 'z' } },
  });
  const result = judged([raw], { container: 'runner', selector: 'z=z' });
  expect(result).toMatchObject({ pool: 'p', state: 'failed', cause: { exitCode: 3 }, decision: 'keep' });
  expect(result.facts.newest.pod.cut).toBe(true);
  expect(Buffer.byteLength(JSON.stringify(result.facts))).toBeLessThan(160 * 1024);
});

const seconds = fc.integer({ min: -7200, max: 7200 });
const anExit = fc.oneof(
  fc
    .tuple(fc.constantFrom(0, 1, 88, 137), seconds, fc.constantFrom(1, 3000))
    .map(([code, at, ran]) => exited(code, undefined, at, ran)),
  fc.constantFrom(
    inPlace,
    { terminated: { exitCode: 1 } },
    { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } },
  ),
);
const aContainer = fc.record({
  state: fc.oneof(
    seconds.map(running),
    anExit,
    fc
      .constantFrom('ContainerCreating', 'CrashLoopBackOff', 'InvalidImageName')
      .map((reason) => waiting(reason)),
  ),
  lastState: fc.option(anExit, { nil: undefined }),
  restartCount: fc.nat(6),
  ready: fc.constantFrom(undefined, undefined, false),
  spec: fc.constantFrom(undefined, rule),
});
const aWorld = fc.record({
  containers: fc.array(aContainer, { minLength: 1, maxLength: 4 }),
  finishedSteps: fc.constantFrom(0, 0, 0, 70, 600),
  inits: fc.dictionary(fc.constant('init'), aContainer),
  phase: fc.constantFrom('Pending', 'Running', 'Running', 'Failed', 'Succeeded'),
  restartPolicy: fc.constantFrom('Never', 'OnFailure', 'Always'),
  container: fc.constantFrom(undefined, 'step-0', 'step-1', 'step-*'),
  force: fc.boolean(),
  skew: fc.integer({ min: -DAY, max: DAY }),
});

test('whatever the pod, the clock and the config, one whose main container is at work is not deleted', () => {
  const seen = { due: 0, working: 0 };
  fc.assert(
    fc.property(
      aWorld,
      ({ containers, finishedSteps, inits, phase, restartPolicy, container, force, skew }) => {
        const all = [
          ...Array.from({ length: finishedSteps }, (_, i) => [`step-done-${i}`, { state: exited(0) }]),
          ...containers.map((each, i) => [`step-${i}`, each]),
        ];
        const [[main, first], ...others] = all;
        const raw = pod({
          ...first,
          main,
          others: Object.fromEntries(others),
          inits,
          phase,
          podSpec: { restartPolicy },
        });
        const named = all.filter(([name]) => name === container);
        const isWorking = (named.length > 0 ? named : all).some(
          ([, { state, ready }]) => state.running && ready !== false,
        );
        const settings = container === 'step-*' ? { preset: 'tekton' } : { container };
        const { decision } = judged([raw], { ...settings, reap: { ...AT_ONCE, force } }, now + skew);

        expect(workingContainer(raw, container ? [container] : []) !== undefined).toBe(isWorking);
        if (isWorking) expect(decision).toBe('keep');
        seen.due += Number(decision === 'due');
        seen.working += Number(isWorking);
      },
    ),
    { seed: 13, numRuns: 600 },
  );
  expect(Math.min(seen.due, seen.working)).toBeGreaterThan(100);
});

test.each([
  ['an Event from a clock that is ahead is dated by its creation', {}, 60],
  ['a repeat keeps its own time, if nothing says when it was written', { count: 2 }, -3600],
  ['and otherwise takes that', { count: 2, metadata: { managedFields: [{ time: ago(10) }] } }, 10],
])('%s', (_, more, secondsAgo) => {
  const raw = {
    involvedObject: { kind: 'Node', name: 'n' },
    lastTimestamp: ago(-3600),
    metadata: { creationTimestamp: ago(60) },
    ...more,
  };
  expect(projectEvent(raw, []).event.at).toBe(now - secondsAgo * 1000);
});

test("a node is doomed by AKS's condition, and by each of the notices", () => {
  const stamp = { epoch: 0, rv: '1', at: now };
  const preempted = observeNode(node({ conditions: [condition('PreemptionScheduled', 'True')] }), stamp);
  expect(riskOf(mergeNode(noNodeFacts('n'), preempted), now)).toMatchObject({ doomed: true });
  for (const reason of ['PreemptScheduled', 'InstanceTerminating', 'ScheduledEvent']) {
    const event = { id: 'e', reason, message: '', firstAt: now, at: now };
    expect(riskOf({ ...noNodeFacts('n'), events: [event] }, now)).toMatchObject({ doomed: true, reason });
  }
});
