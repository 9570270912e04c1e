import { expect, test } from 'vitest';
import { explainObjects } from '../../../support/cases.ts';
import { check, exited, NOW } from '../../../support/objects.ts';
import { eventOf, podOf } from '../../../support/owner-objects.ts';

const refusal = (kind, why) =>
  eventOf(kind, 'FailedCreate', `Error creating: pods "train-x" is forbidden: ${why}`, 180);

test.each([
  [
    'exceeded quota: q, requested: cpu=2, used: cpu=3, limited: cpu=4',
    'starting',
    /-n ci describe resourcequota/,
  ],
  ['failed calling webhook "policy.test": context deadline exceeded', 'starting', /not answering/],
  ['failed quota: q: must specify limits.cpu for: runner', 'stuck', /LimitRange with defaults/],
  ['violates PodSecurity "restricted:latest": privileged', 'stuck', /Pod Security level/],
  ['admission webhook "policy.test" denied the request: a probe needs a timeout', 'stuck', /that policy/],
  ["ValidatingAdmissionPolicy 'tags' with binding 'tags' denied request: no tag", 'stuck', /that policy/],
  ['error looking up service account ci/x: serviceaccount "x" not found', 'stuck', /Create what it names/],
  ['maximum cpu usage per Container is 1, but limit is 2', 'stuck', /describe limitrange/],
  ['something new', 'stuck', /describe job train/],
])('three minutes after the refusal %s', (why, state, hint) =>
  check(why, [refusal('Job', why)], `${state}/not-created`, {
    placeholder: true,
    summary: `Job train cannot create its pod: ${why}.`,
    hint,
  }),
);

test("a ReplicaSet's missing pod has its sibling's labels, until a newer pod appears", async () => {
  const objects = [
    podOf('ReplicaSet', 'old', {}, { app: 'runner' }),
    refusal('ReplicaSet', 'exceeded quota: q'),
  ];
  const missing = async (all) =>
    (await explainObjects(all, NOW)).filter(({ verdict }) => verdict.placeholder);
  expect(await missing(objects)).toMatchObject([{ verdict: { name: 'train', labels: { app: 'runner' } } }]);
  expect(await missing([...objects, podOf('ReplicaSet', 'new', { age: 60 })])).toEqual([]);
});

test.each([
  ['JobSet', 'Job', 'FailedJobs', 'jobset failed due to one or more job failures'],
  ['JobSet', 'Job', 'RestartJobSetFailurePolicyAction', 'applying RestartJobSet failure policy action'],
  [
    'PyTorchJob',
    'PyTorchJob',
    'PyTorchJobFailed',
    'PyTorchJob train is failed because 1 Worker replica(s) failed.',
  ],
])("a %s's Event names the peer that failed (%s, %s)", (kind, controller, reason, message) => {
  const labels = kind === 'JobSet' ? { 'jobset.sigs.k8s.io/jobset-uid': 'JobSet-1' } : {};
  const objects = [
    podOf(controller, 'healthy', { deleted: [24, 30] }, labels),
    podOf(controller, 'greedy', { phase: 'Failed', state: exited(137, 'OOMKilled', 30) }, labels),
    eventOf(kind, reason, message),
  ];
  return check(reason, objects, 'terminating/peer-failed', {
    cause: { by: `${kind} train`, peer: { name: 'greedy', kind: 'oom-killed' } },
    retryable: false,
  });
});
