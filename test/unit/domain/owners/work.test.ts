import { describe, expect, test } from 'vitest';
import { explainObjects } from '../../../support/cases.ts';
import {
  ago,
  check,
  condition,
  disruption,
  event,
  exited,
  NOW,
  pod,
  recorded,
} from '../../../support/objects.ts';
import { eventOf, job, podOf, workload } from '../../../support/owner-objects.ts';

const verdictsOn = async (objects) =>
  Object.fromEntries((await explainObjects(objects, NOW)).map(({ verdict }) => [verdict.name, verdict]));

describe("a Job's pod that is deleted", () => {
  const deleted = podOf('Job', 'a', { deleted: [25, 30] }, { 'batch.kubernetes.io/job-name': 'train' });
  const withMetadata = (owner, more) => ({ ...owner, metadata: { ...owner.metadata, ...more } });
  const queued = withMetadata(job({ suspend: true }), { labels: { 'kueue.x-k8s.io/queue-name': 'gpus' } });
  const removal = eventOf('Job', 'SuccessfulDelete', 'Deleted pod: a');
  const preempted = workload([condition('Evicted', 'True', 'Preempted', 'Preempted')]);

  test.each([
    ['with its Job', [recorded(26, job(), 'DELETED')], 'cancelled', false],
    ['before its Job', [withMetadata(job(), { deletionTimestamp: ago(26) })], 'cancelled', false],
    ['as its Job is suspended', [job({ suspend: true }), removal], 'cancelled', false],
    ['as Kueue preempts its Job', [queued, preempted, removal], 'interrupted', true],
    ['as a queue suspends its Job, and gives no reason', [queued, removal], 'interrupted', true],
    ['while its Job goes on', [job()], 'interrupted', true],
  ])('%s', async (_, objects, work, retryable) => {
    const { a } = await verdictsOn([deleted, ...objects]);
    expect(a).toMatchObject({ work, retryable });
    expect(/Run it again/.test(a.hint)).toBe(retryable);
  });
});

describe.each([
  ['JobSet', { 'jobset.sigs.k8s.io/jobset-name': 'train', 'jobset.sigs.k8s.io/jobset-uid': 'JobSet-1' }],
  ['Kubeflow job', { 'training.kubeflow.org/job-name': 'train' }],
  ['Ray cluster', { 'ray.io/cluster': 'train' }],
  ['pod group', { 'kueue.x-k8s.io/pod-group-name': 'train' }],
])('a %s', (_, labels) => {
  const member = (name, options, own = labels) =>
    pod({ ...options, metadata: { name, uid: name, labels: own } });
  const ended = (at, code = 1, reason = 'Error') => ({ phase: 'Failed', state: exited(code, reason, at) });
  const evicted = { ...ended(25, 143), conditions: [disruption('EvictionByEvictionAPI')] };

  test.each([
    ['the first to fail', ended(20), ended(30), 'exit-error', 'interrupted', false],
    ['an OOM kill, in a tie', ended(30), ended(30, 137, 'OOMKilled'), 'oom-killed', 'interrupted', false],
    ['a kill, in a tie', ended(30), ended(30, 137), 'exit-error', 'interrupted', false],
    ['an eviction, in a tie', ended(25), evicted, 'evicted', 'interrupted', true],
    [
      'the pod for which the rest were removed',
      { deleted: [20, 30] },
      ended(30),
      'exit-error',
      'interrupted',
      false,
    ],
  ])('blames %s', async (_, follower, first, kind, work, retryable) => {
    const { a, b } = await verdictsOn([member('a', follower), member('b', first)]);
    expect(b.cause.kind).toBe(kind);
    expect(a).toMatchObject({ work, retryable, cause: { kind: 'peer-failed', peer: { name: 'b', kind } } });
  });

  test.each([
    ['two that end alike at once', member('a', ended(30)), ended(30)],
    ['two that are killed at once', member('a', ended(30, 137)), ended(30, 137)],
    ['a failure long before', member('a', ended(20)), ended(600)],
    ['a pod outside it', member('a', ended(20), {}), ended(30)],
  ])('finds no peer in %s', async (_, other, first) => {
    const { a, b } = await verdictsOn([other, member('b', first)]);
    expect([a.cause.kind, b.cause.kind]).toEqual(['exit-error', 'exit-error']);
  });
});

test("from Events alone, a Job's only pod that kept crashing has no peer", () =>
  check(
    '',
    [
      event('Started', 'Started container runner', 100),
      event('BackOff', 'Back-off restarting failed container runner in pod runner-0_ci(pod-1)', 40),
      eventOf('Job', 'SuccessfulDelete', 'Deleted pod: runner-0'),
      eventOf('Job', 'BackoffLimitExceeded', 'Job has reached the specified backoff limit'),
    ],
    'gone/exit-error',
    { work: 'failed', retryable: false },
  ));

describe('an EphemeralRunner', () => {
  const runner = (status) => ({
    apiVersion: 'actions.github.com/v1alpha1',
    kind: 'EphemeralRunner',
    metadata: { namespace: 'ci', name: 'linux-1', uid: 'runner-1', creationTimestamp: ago(600) },
    spec: { githubConfigUrl: 'https://github.com/acme', spec: { containers: [{ name: 'runner' }] } },
    status,
  });

  test('gives its job to the workflow pod that names it', async () => {
    const workflow = (name) =>
      pod({ main: 'job', metadata: { name: `${name}-workflow`, uid: name, labels: { 'runner-pod': name } } });
    const verdicts = await verdictsOn([
      runner({ jobRequestId: 1, jobDisplayName: 'test', jobRepositoryName: 'acme/app', workflowRunId: 7 }),
      workflow('linux-1'),
      workflow('linux-2'),
    ]);
    expect(verdicts['linux-1-workflow']).toMatchObject({
      work: 'running',
      job: { name: 'test', project: 'acme/app', url: 'https://github.com/acme/app/actions/runs/7' },
    });
    expect(verdicts['linux-2-workflow'].job).toBeNull();
  });

  test('whose pod is refused gets a placeholder', () =>
    check(
      '',
      [
        runner({
          phase: 'Failed',
          reason: 'InvalidPod',
          message:
            'Failed to create the pod: pods "linux-1" is forbidden: violates PodSecurity "restricted:latest"',
        }),
      ],
      'stuck/not-created',
      { placeholder: true, summary: /PodSecurity|Pod Security/ },
    ));
});
