import { describe, expect, test } from 'vitest';
import { ObservationCollector } from '../../../../offline/gather.ts';
import { mergePod, noFacts } from '../../../../shared/domain/facts/merge-pod.ts';
import { culpritAmong } from '../../../../shared/domain/jobs/culprit.ts';
import { judgeJob } from '../../../../shared/domain/jobs/job-verdict.ts';
import { eventsAbout } from '../../../../shared/domain/owners/events.ts';
import { mergeOwner } from '../../../../shared/domain/owners/merge-owner.ts';
import { explainObjects } from '../../../support/cases.ts';
import { condition, disruption, exited, NOW, recorded, waiting } from '../../../support/objects.ts';
import { eventOf, job, podOf, workload } from '../../../support/owner-objects.ts';

const now = Date.parse(NOW);

async function verdictOn(objects, change = (input) => input) {
  const collector = new ObservationCollector(now);
  for (const each of objects) collector.add(each.object ? { ...each, at: now } : { object: each });
  const facts = new Map(
    collector.finish().map((pod) => [pod.uid, pod.observations.reduce(mergePod, noFacts(pod))]),
  );
  const pods = (await explainObjects(objects, NOW))
    .filter(({ verdict }) => !verdict.placeholder || verdict.cause?.kind === 'not-created')
    .map(({ verdict }) => ({ verdict, facts: facts.get(verdict.uid) ?? noFacts(verdict) }))
    .sort((a, b) => Number(!!a.verdict.placeholder) - Number(!!b.verdict.placeholder));
  const owner = collector.owners.get('Job-1').facts;
  if (eventsAbout(owner, 'failure').length > 0) owner.culprit = culpritAmong(pods, owner);
  return judgeJob(change({ owner, job: owner.objects.Job.snapshot, pods, now })).verdict;
}

const pod = (name, options = {}, labels = {}) => podOf('Job', name, options, labels);
const crashed = (at, code = 1, reason = 'Error') => ({
  phase: 'Failed',
  state: exited(code, reason, at, 10),
});
const completed = { phase: 'Succeeded', state: exited(0) };
const failed = (reason, at = 25) => [condition('Failed', 'True', reason, undefined, at)];
const suspended = job({ suspend: true });
const noQueue = (at) =>
  workload([condition('QuotaReserved', 'False', 'Misconfigured', "LocalQueue gpus doesn't exist", at)]);
const evicted = (reason) => [condition('Evicted', 'True', reason, 'Evicted')];
const quota = eventOf(
  'Job',
  'FailedCreate',
  'Error creating: pods "train-x" is forbidden: exceeded quota: q',
  60,
);
const looping = {
  state: waiting('CrashLoopBackOff'),
  lastState: exited(1, 'Error', 30, 5),
  restartCount: 5,
  podSpec: { restartPolicy: 'OnFailure' },
};
const buildkite = (state = undefined) =>
  pod(
    'a',
    { main: 'container-0', state, deleted: [25, 30], others: { agent: { state }, database: {} } },
    { 'buildkite.com/job-uuid': 'x' },
  );
const index = (value) => ({ 'batch.kubernetes.io/job-completion-index': value });

test.each([
  ['new', [job()], 'queued', /create a pod/],
  ['suspended', [suspended], 'queued/gated', /is suspended/],
  ['without its queue for a minute', [suspended, noQueue(60)], 'queued/config-error', /doesn't exist/],
  ['without its queue for two minutes', [suspended, noQueue(120)], 'stuck/config-error', /doesn't exist/],
  ['deactivated', [suspended, workload([], { spec: { active: false } })], 'stuck/gated', /deactivated/],
  [
    'requeued',
    [suspended, workload(evicted('Preempted')), pod('a', { deleted: [25, 30] })],
    'queued/preempted',
    /^Preempted by Kueue.* Waiting its turn/,
  ],
  ['refused its pod', [job(), quota], 'queued/not-created', /exceeded quota/],
  [
    'requeued for a refused pod',
    [suspended, workload(evicted('PodsReadyTimeout')), quota],
    'queued/not-created',
    /exceeded quota.* Waiting its turn/,
  ],
  ['at work', [job(), pod('a')], 'running', /^Pod a is ready\.$/],
  [
    'part done',
    [job({ completions: 3 }), pod('a', completed), pod('b'), pod('c')],
    'running',
    /^2 of 2 pods are ready; 1 of 3 have completed\.$/,
  ],
  ['between attempts', [job(), pod('a', crashed(20))], 'running/exit-error', /replace pod a/],
  [
    'about to give up',
    [job({ backoffLimit: 0 }), pod('a', crashed(20))],
    'running/exit-error',
    /count the end of pod a/,
  ],
  ['counting restarts', [job({}, [], 'OnFailure'), pod('a', looping)], 'running/exit-error', /Crash loop/],
  [
    'held by a stuck pod',
    [job(), pod('a', { state: waiting('InvalidImageName') })],
    'stuck/image-pull',
    /Pod a is stuck/,
  ],
  ['complete', [job({}, [condition('Complete', 'True')])], 'succeeded/completed', /Completed/],
  ['late', [job({}, failed('DeadlineExceeded'))], 'failed/deadline-exceeded', /deadline/],
  ['deleted', [recorded(5, job(), 'DELETED')], 'failed/deleted', /before it had finished/],
  [
    'starved by a quota until its deadline',
    [job({}, failed('DeadlineExceeded')), quota],
    'failed/not-created',
    /exceeded quota/,
  ],
  [
    'run by another controller',
    [{ ...job({ managedBy: 'kueue.x-k8s.io/multikueue' }), status: { ready: 1 } }],
    'running',
    /elsewhere/,
  ],
  [
    'ended by Buildkite after a good job',
    [job({}, failed('DeadlineExceeded')), buildkite(exited(0, 'Completed', 90))],
    'succeeded/completed',
    /Completed/,
  ],
  [
    "past its deadline while Buildkite's agent runs",
    [job({}, failed('DeadlineExceeded')), buildkite()],
    'failed/deadline-exceeded',
    /deadline/,
  ],
  ['failed with no pod left', [job({}, failed('BackoffLimitExceeded'))], 'failed/unknown', /not known/],
])('a Job that is %s', async (_, objects, outcome, words) => {
  const { state, cause, summary } = await verdictOn(objects);
  expect([state, cause?.kind].filter(Boolean).join('/')).toBe(outcome);
  expect(summary).toMatch(words);
});

describe('the pod at fault', () => {
  const gaveUp = job({}, failed('BackoffLimitExceeded'));
  const retried = [
    gaveUp,
    pod('first', crashed(600)),
    pod('last', { age: 500, ...crashed(30, 137, 'OOMKilled') }),
  ];

  test.each([
    ['is the last attempt', retried, 'last'],
    [
      'was killed, in a tie with a plain exit',
      [gaveUp, pod('a', crashed(30)), pod('b', crashed(30, 137, 'OOMKilled'))],
      'b',
    ],
    [
      'is the one that its podFailurePolicy names',
      [
        job({}, [
          condition(
            'Failed',
            'True',
            'PodFailurePolicy',
            'Container runner for pod ci/b failed with exit code 42 matching FailJob rule at index 1',
            19,
          ),
        ]),
        pod('a', { ...crashed(25, 143), conditions: [disruption('EvictionByEvictionAPI')] }),
        pod('b', crashed(20, 42)),
      ],
      'b',
    ],
    [
      'is the first of a gang to fall',
      [gaveUp, pod('a', crashed(27)), pod('b', crashed(30)), pod('c', { deleted: [25, 30] })],
      'b',
    ],
    [
      'has used up its restarts',
      [gaveUp, pod('a', { deleted: [25, 30] }), pod('b', { ...looping, deleted: [25, 30] })],
      'b',
    ],
    [
      'is of an index that never completed',
      [
        job({}, failed('FailedIndexes', 10)),
        pod('lost', crashed(900), index('0')),
        pod('flaky', crashed(600), index('1')),
        pod('retry', { age: 500, ...completed }, index('1')),
      ],
      'lost',
    ],
  ])('%s', async (_, objects, name) => {
    const { summary, pods } = await verdictOn(objects);
    expect(summary).toContain(`because of pod ${name}.`);
    expect(pods[0].name).toBe(name);
  });

  test('is still named once its record has expired', async () => {
    expect(await verdictOn(retried, (input) => ({ ...input, pods: [] }))).toMatchObject({
      cause: { kind: 'oom-killed' },
      summary: expect.stringContaining('because of pod last.'),
    });
  });
});

describe.each([
  ['a read', (input) => ({ ...input, isGone: true })],
  [
    'a list',
    (input) => {
      const stamp = { epoch: 1, rv: '1', at: now };
      return {
        ...input,
        owner: mergeOwner(input.owner, { type: 'owner', kind: 'Job', stamp, digest: '', gone: true }),
      };
    },
  ],
])('a Job that %s finds missing', (_, vanish) => {
  test('has succeeded if its pods have', async () => {
    expect((await verdictOn([job(), pod('a', completed)], vanish)).state).toBe('succeeded');
  });

  test('is otherwise not said to have been unfinished', async () => {
    expect(await verdictOn([job({ completions: 2 }), pod('a', completed)], vanish)).toMatchObject({
      state: 'failed',
      summary: expect.stringContaining('did not see whether it had finished'),
    });
  });
});
