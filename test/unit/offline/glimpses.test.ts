import { describe, expect, it } from 'vitest';
import { explainAt, saved } from '../../support/cases.ts';

const verdictsOf = async (text) =>
  (await explainAt(saved(text), '2026-03-01T10:00:00Z')).map(({ verdict }) => verdict);
const outcome = ({ state, cause }) => `${state} ${cause?.kind ?? '-'}`;
const outcomes = async (text) => (await verdictsOf(text)).map(outcome).join(', ');
const lines = (...rows) => rows.join('\n');

describe('kubectl get pods', () => {
  it.each([
    ['1/1 Running 0 5h', 'ready -'],
    ['2/2 Running 7 (3h ago) 5d2h', 'ready -'],
    ['0/1 Running 0 20s', 'starting -'],
    ['1/2 Running 0 5h', 'unready unknown'],
    ['0/1 Completed 0 5m', 'succeeded completed'],
    ['0/1 Error 0 5m', 'failed exit-error'],
    ['1/2 Error 0 5m', 'failed exit-error'],
    ['0/1 OOMKilled 0 5m', 'failed oom-killed'],
    ['0/1 OOMKilled 2 (30s ago) 5h', 'unready oom-killed'],
    ['0/1 CrashLoopBackOff 9 (2m ago) 25m', 'stuck exit-error'],
    ['0/1 Init:CrashLoopBackOff 9 25m', 'stuck exit-error'],
    ['0/1 Init:Error 0 1m', 'failed exit-error'],
    ['0/1 Init:0/2 0 1h', 'stuck unknown'],
    ['0/1 ImagePullBackOff 0 1h', 'stuck image-pull'],
    ['0/1 CreateContainerConfigError 0 1h', 'stuck config-error'],
    ['0/1 StartError 0 1m', 'failed start-error'],
    ['0/1 ContainerCreating 0 5s', 'starting -'],
    ['0/1 Pending 0 3h', 'stuck unknown'],
    ['0/1 SchedulingGated 0 3h', 'starting gated'],
    ['0/1 Evicted 0 3h', 'failed evicted'],
    ['0/1 OutOfnvidia.com/gpu 0 3h', 'failed rejected'],
    ['0/1 ContainerStatusUnknown 1 3h', 'failed unknown'],
    ['1/1 Terminating 0 3h', 'terminating deleted'],
  ])('%s', async (row, expected) => {
    expect(await outcomes(`runner-0 ${row}`)).toBe(expected);
  });

  it.each([
    'NAMESPACE   NAME   READY   STATUS   RESTARTS   AGE   IP   NODE   NOMINATED NODE   READINESS GATES\nci   a   0/1   OOMKilled   0   5m   10.0.0.1   worker-1   <none>   <none>',
    '$ kubectl -n ci get all -o wide\npod/a\t0/1\tOOMKilled\t0\t5m\t10.0.0.1\tworker-1',
    lines(
      '┌──── Pods(all)[1] ────┐',
      '│ NAMESPACE↑ NAME PF READY STATUS RESTARTS CPU MEM IP NODE AGE │',
      '│ ci   a   ●  0/1   OOMKilled   0   0   0 10.0.0.1   worker-1   5m │',
      '└────┘',
    ),
  ])('reads further columns (%#)', async (text) => {
    expect(await verdictsOf(text)).toMatchObject([
      { namespace: 'ci', name: 'a', node: 'worker-1', ip: '10.0.0.1', cause: { kind: 'oom-killed' } },
    ]);
  });

  it.each([
    [['0/1 Pending 0 0s', '1/1 Running 0 4s'], 'ready -'],
    [['1/1 Running 0 4s', '0/1 OOMKilled 0 9s', '0/1 Terminating 0 20s'], 'failed oom-killed'],
    [['1/1 Terminating 0 9m', '0/1 Error 0 9m'], 'terminating deleted'],
    [['1/1 Terminating 0 9m', '0/1 Pending 0 0s', '1/1 Running 0 3s'], 'ready -'],
  ])('follows a watch: %s', async (rows, expected) => {
    expect(await outcomes(lines(...rows.map((row) => `a ${row}`)))).toBe(expected);
  });

  it('claims no more than a row shows', async () => {
    const [oom, going] = await verdictsOf('a 0/1 OOMKilled 0 5m\nb 1/1 Terminating 0 5m');
    expect(oom.summary).toContain('not known');
    expect(oom.hint).toContain('get pod a -o yaml');
    expect(going).toMatchObject({ deadline: null, stopped: false, retryable: false });
  });

  it('gives way to the pod itself', async () => {
    const pod = 'kind: Pod\nmetadata: {name: a, namespace: ci, uid: u}\nstatus: {phase: Succeeded}';
    expect(await verdictsOf(`a 1/1 Running 0 5m\n${pod}`)).toMatchObject([{ uid: 'u', state: 'succeeded' }]);
  });
});

describe('kubectl get events', () => {
  const full = '0/3 nodes are available: 3 Insufficient cpu.';
  it.each([
    `LAST SEEN   TYPE   REASON   OBJECT   MESSAGE\n20m   Warning   FailedScheduling   pod/a   ${full}`,
    `ci   20m   Warning   FailedScheduling   pod/a   ${full}`,
    `2m (x5 over 20m)   Warning   FailedScheduling   Pod/a   ${full}`,
    `2m   Warning   FailedScheduling   pod/a      default-scheduler   ${full}   20m   5   a.17b8a9c0d1e2f3a4`,
    `a 0/1 Pending 0 20m\n\n2m Warning FailedScheduling pod/a ${full}`,
  ])('reads each layout (%#)', async (text) => {
    expect(await verdictsOf(text)).toMatchObject([
      { name: 'a', state: 'stuck', cause: { kind: 'unschedulable', message: full } },
    ]);
  });

  const started = '9m Normal Started pod/a Started container web';
  const stop = '1m Normal Killing pod/a Stopping container web';
  const liveness = '70s Warning Unhealthy pod/a Liveness probe failed: 500';
  it.each([
    [
      [
        '5m Warning Failed pod/a Failed to pull image "x:1": not found',
        '1m Normal BackOff pod/a Back-off pulling image "x:1"',
      ],
      'stuck image-pull',
    ],
    [['5m Warning Failed pod/a Error: secret "s" not found'], 'stuck config-error'],
    [
      [started, '1m Warning BackOff pod/a Back-off restarting failed container web in pod a_ci(u)'],
      'unready exit-error',
    ],
    [
      [started, liveness, '1m Normal Killing pod/a Container web failed liveness probe, will be restarted'],
      'unready probe-failed',
    ],
    [[started, liveness, stop], 'failed probe-failed'],
    [[started, '1m Warning Evicted pod/a The node was low on resource: memory.', stop], 'failed evicted'],
    [[started, '1m Normal Preempted pod/a Preempted by pod u on node n', stop], 'terminating preempted'],
    [[started, stop], 'terminating unknown'],
    [
      ['1m Warning FailedCreate job/j Error creating: pods "j-x" is forbidden: exceeded quota: q'],
      'starting not-created',
    ],
    [
      ['1m Warning DeadlineExceeded job/j Job was active longer than specified deadline'],
      'failed deadline-exceeded',
    ],
  ])('%s', async (rows, expected) => {
    expect(await outcomes(lines(...rows))).toBe(expected);
  });

  it('gives no verdict on a pod that got over its trouble', async () => {
    await expect(
      verdictsOf(lines('10m Warning FailedMount pod/a MountVolume.SetUp failed', started)),
    ).rejects.toThrow('no present trouble');
  });
});

it.each([
  ['reason "TerminationByKubelet", message "The node was low on resource: ephemeral-storage. "', 'evicted'],
  [
    'reason "TerminationByKubelet", message "Pod was terminated in response to imminent node shutdown."',
    'node-shutdown',
  ],
  [
    'reason\n"PreemptionByScheduler", message "default-scheduler: preempting to\naccommodate a higher priority pod"',
    'preempted',
  ],
  ['reason "DeletionByPodGC", message "PodGC: node no longer exists"', 'node-lost'],
])("reads GitLab's line with %s", async (words, kind) => {
  const text = `Running after_script\n[10:00] ERROR: Job failed (system failure): pod "ci/a" is disrupted: ${words}`;
  expect(await verdictsOf(text)).toMatchObject([
    { namespace: 'ci', name: 'a', retryable: true, cause: { kind } },
  ]);
});

it.each([
  ['{"terminated":{"exitCode":137,"reason":"OOMKilled"}}', 'failed'],
  ['See:\n"state": {\n  "terminated": {"exitCode": 137, "reason": "OOMKilled"}\n},', 'failed'],
  [
    '```\nlastState:\n      terminated:\n        reason: OOMKilled\n    name: web\n    restartCount: 1\n```',
    'unready',
  ],
  ['- name: web\n  image: web:1\n  state:\n    terminated: {exitCode: 137, reason: OOMKilled}', 'failed'],
  ['web:\n  Image: web:1\n  State: Terminated\n    Reason: OOMKilled\n  Ready: False', 'failed'],
])("reads a container's state alone, and does not deny it a limit (%#)", async (text, state) => {
  expect(await verdictsOf(text)).toMatchObject([
    { state, cause: { kind: 'oom-killed' }, summary: expect.stringContaining('limit is not known') },
  ]);
});

it.each(['pod', '"Pod "', 'Pod,', 'Pods', 'Pdo'])(
  'reads a pod whose kind was retyped as %s',
  async (kind) => {
    const text = `apiVersion: v1\nkind: ${kind}\nmetadata: {name: a}\nspec: {containers: [{name: a}]}\nstatus: {phase: Succeeded}`;
    expect(await outcomes(text)).toBe('succeeded completed');
  },
);
