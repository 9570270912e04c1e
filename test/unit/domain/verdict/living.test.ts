import { describe, expect, it } from 'vitest';
import { explainFile } from '../../../../offline/explain-file.ts';
import { saved } from '../../../support/cases.ts';
import {
  ago,
  check,
  condition,
  event,
  exited,
  NOW,
  pod,
  type Row,
  recorded,
  running,
  unscheduled,
  waiting,
} from '../../../support/objects.ts';

const always = { restartPolicy: 'Always' };
const creating = (age: number) => pod({ age, state: waiting('ContainerCreating') });

describe('a container that waits', () => {
  const AT_ONCE = 0;
  const SOON = 120;
  const AT_TIMEOUT = 600;
  const reasons: [string, string, string, number][] = [
    ['InvalidImageName', '', 'image-pull', AT_ONCE],
    ['ErrImageNeverPull', '', 'image-pull', AT_ONCE],
    ['ErrImagePull', 'registry.test/app:1: not found', 'image-pull', SOON],
    ['ErrImagePull', 'pull access denied', 'image-pull', SOON],
    ['ErrImagePull', 'unexpected status: 401 Unauthorized', 'image-pull', SOON],
    ['ErrImagePull', 'pull QPS exceeded', 'image-pull', AT_TIMEOUT],
    ['ErrImagePull', '429 Too Many Requests - denied', 'image-pull', AT_TIMEOUT],
    ['ErrImagePull', '503 Service Unavailable', 'image-pull', AT_TIMEOUT],
    ['ImagePullBackOff', 'Back-off pulling image "registry.test/app:1"', 'image-pull', AT_TIMEOUT],
    ['ImageInspectError', 'context deadline exceeded', 'image-pull', AT_TIMEOUT],
    ['CreateContainerConfigError', 'secret "s" not found', 'config-error', SOON],
    ['CreateContainerConfigError', 'failed to sync secret cache: timed out', 'config-error', AT_TIMEOUT],
    ['CreateContainerError', 'no command specified', 'start-error', SOON],
    ['CreateContainerError', 'context deadline exceeded', 'start-error', AT_TIMEOUT],
    ['RunContainerError', 'context deadline exceeded', 'start-error', AT_TIMEOUT],
    ['PreCreateHookError', '', 'start-error', AT_TIMEOUT],
    ['PreStartHookError', '', 'start-error', AT_TIMEOUT],
    ['PostStartHookError', '', 'start-error', AT_TIMEOUT],
  ];
  it.each(reasons)('%s (%s) is %s, and stuck after %i s', async (reason, message, cause, after) => {
    const aged = (age: number) => [pod({ age, state: waiting(reason, message) })];
    if (after > 0) await check('', aged(after - 1), `starting/${cause}`);
    await check('', aged(after + 7), `stuck/${cause}`, { since: ago(7), stopped: false });
  });

  const backOff = pod({
    age: 200,
    state: waiting('ImagePullBackOff', 'Back-off pulling image "registry.test/app:1"'),
  });
  it.each<Row>([
    ['an ordinary start has no cause', [creating(599)], 'starting', { since: ago(599) }],
    ['a slow one is not guessed at', [creating(600)], 'stuck/unknown'],
    [
      'a reason never heard of',
      [pod({ age: 30, state: waiting('Novel') })],
      'starting',
      { lastKnown: 'Novel' },
    ],
    [
      'a bare back-off is explained by its Event',
      [backOff, event('Failed', 'Failed to pull image "x": not found', 190)],
      'stuck/image-pull',
      { since: ago(70) },
    ],
    [
      'or by the error before it',
      [recorded(190, pod({ age: 200, state: waiting('ErrImagePull', 'not found') })), recorded(180, backOff)],
      'stuck/image-pull',
    ],
    ['a pull under way is no cause', [creating(60), event('Pulling', 'Pulling image "x"', 50)], 'starting'],
    [
      'a pull that never ends is',
      [creating(700), event('Pulling', 'Pulling image "x"', 690)],
      'stuck/image-pull',
    ],
    [
      'a pull that ended is not',
      [
        creating(700),
        event('Pulling', 'Pulling image "x"', 690),
        event('Pulled', 'Successfully pulled image "x"', 680),
      ],
      'stuck/unknown',
    ],
    [
      'an init container that never ends is named',
      [pod({ state: waiting('PodInitializing'), inits: { setup: {} } })],
      'stuck/unknown',
      { hint: /logs runner-0 -c setup/ },
    ],
    ['FailedMount', [creating(60), event('FailedMount', 'timed out')], 'starting/volume'],
    [
      'FailedAttachVolume',
      [creating(700), event('FailedAttachVolume', 'Multi-Attach error')],
      'stuck/volume',
    ],
    [
      'FailedCreatePodSandBox',
      [creating(700), event('FailedCreatePodSandBox', 'failed to assign an IP address')],
      'stuck/network',
    ],
    [
      'a mount that recovered',
      [creating(60), event('FailedMount', 'timed out', 50), event('Pulling', 'Pulling image "x"', 40)],
      'starting',
    ],
    [
      'old warnings on a ready pod',
      [pod(), event('FailedMount', 'timed out'), event('Unhealthy', 'Readiness probe failed')],
      'ready',
      { selectable: true },
    ],
  ])('%s', check);
});

describe('scheduling', () => {
  const gated = unscheduled(7200, 'SchedulingGated', {
    podSpec: { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] },
  });
  const lifted = (at: number) => [recorded(7200, gated), recorded(at, unscheduled(7200, 'Unschedulable'))];
  it.each<Row>([
    ['unschedulable', [unscheduled(599, 'Unschedulable')], 'starting/unschedulable'],
    ['for days', [unscheduled(200_000, 'Unschedulable')], 'stuck/unschedulable', { since: ago(199_400) }],
    ['gated for hours', [gated], 'starting/gated'],
    ['time behind a gate does not count', lifted(599), 'starting/unschedulable'],
    ['time after it does', lifted(601), 'stuck/unschedulable', { since: ago(1) }],
    [
      "a dump does not show when Kueue's gate was lifted",
      [unscheduled(7200, 'Unschedulable', { metadata: { labels: { 'kueue.x-k8s.io/managed': 'true' } } })],
      'starting/unschedulable',
    ],
    [
      'a pod scheduled late may have been gated',
      [pod({ state: waiting('ContainerCreating'), conditions: [condition('PodScheduled', 'True')] })],
      'starting',
    ],
  ])('%s', check);
});

describe('readiness and crash loops', () => {
  const crashing = (restartCount: number, backOff: string, ran = 5, reason = 'Error') =>
    pod({
      podSpec: always,
      restartCount,
      state: waiting('CrashLoopBackOff', `back-off ${backOff} restarting`),
      lastState: exited(1, reason, 20, ran),
    });
  const between = (pause: number) =>
    pod({
      podSpec: always,
      restartCount: 5,
      state: exited(1, 'Error', 20, 5),
      lastState: exited(1, 'Error', 25 + pause, 5),
    });
  const unready = (at: number) =>
    pod({ ready: false, conditions: [condition('Ready', 'False', 'ContainersNotReady', undefined, at)] });
  it.each<Row>([
    [
      'Ready turning False after the start shows that it was',
      [unready(30)],
      'unready/unknown',
      { since: ago(30) },
    ],
    ['False since birth shows that it never was', [unready(3600)], 'stuck/unknown'],
    [
      'the probe is named once it is stuck',
      [unready(3600), event('Unhealthy', 'Readiness probe failed: 503')],
      'stuck/probe-failed',
    ],
    ['two short runs', [crashing(1, '10s')], 'unready/exit-error', { restarts: 1 }],
    ['three short runs', [crashing(2, '20s')], 'stuck/exit-error', { restarts: 2, stopped: false }],
    ['the cause is in lastState', [crashing(9, '5m0s', 5, 'OOMKilled')], 'stuck/oom-killed'],
    ['long runs are no loop', [crashing(9, '5m0s', 120)], 'unready/exit-error'],
    ['nor are old restarts and one new crash', [crashing(9, '10s')], 'unready/exit-error'],
    ['a long pause between two runs shows a loop', [between(40)], 'stuck/exit-error'],
    ['no pause shows none', [between(1)], 'unready/exit-error'],
    [
      'a back-off with no lastState',
      [pod({ age: 200, podSpec: always, restartCount: 4, state: waiting('CrashLoopBackOff') })],
      'stuck/exit-error',
    ],
    [
      'a loop of exit 0',
      [
        pod({
          podSpec: always,
          restartCount: 5,
          state: waiting('CrashLoopBackOff'),
          lastState: exited(0, 'Completed', 20, 1),
        }),
      ],
      'stuck/exit-error',
    ],
    [
      'lastState outlives recovery',
      [
        pod({
          podSpec: always,
          restartCount: 9,
          state: running(500),
          lastState: exited(137, 'OOMKilled', 510, 5),
        }),
      ],
      'ready',
    ],
  ])('%s', check);
});

describe('the main container', () => {
  const done = { state: exited(0) };
  const annotations = { 'kubectl.kubernetes.io/default-container': 'work' };
  it.each<Row>([
    [
      'the annotation names it',
      [pod({ main: 'proxy', others: { work: done }, metadata: { annotations } })],
      'succeeded/completed',
    ],
    [
      'a declared one outranks the annotation',
      [pod({ state: exited(1), others: { work: {} }, metadata: { annotations } })],
      'failed/exit-error',
    ],
    [
      'a guess can fail a pod',
      [pod({ main: 'first', state: exited(1), others: { second: {} } })],
      'failed/exit-error',
    ],
    [
      'a guess cannot make it succeed',
      [pod({ main: 'first', ...done, others: { second: {} } })],
      'unready/completed',
    ],
    [
      'until the phase agrees',
      [pod({ main: 'first', phase: 'Succeeded', ...done, others: { second: done } })],
      'succeeded/completed',
    ],
    [
      'nor hide a failure',
      [pod({ main: 'first', phase: 'Failed', ...done, others: { second: { state: exited(1) } } })],
      'failed/exit-error',
      { cause: { container: 'second' } },
    ],
  ])('%s', check);

  it.each([
    ['app.kubernetes.io/name', 'tf-runner', 'tf-runner'],
    ['parent', 'skypilot', 'ray-node'],
    ['job.runner.gitlab.com/pod', 'x', 'build'],
    ['actions-ephemeral-runner', 'True', 'runner'],
    ['tekton.dev/taskRun', 'x', 'step-build'],
    ['workflows.argoproj.io/workflow', 'x', 'main'],
    ['jenkins', 'slave', 'jnlp'],
    ['kubernetes_executor', 'True', 'base'],
    ['spark-role', 'driver', 'spark-kubernetes-driver'],
    ['spark-role', 'executor', 'spark-kubernetes-executor'],
    ['buildkite.com/job-uuid', 'x', 'container-0'],
  ])('the label %s=%s points to %s', async (label, value, container) => {
    const runner = pod({
      main: 'proxy',
      others: { [container]: { state: exited(1) } },
      metadata: { labels: { [label]: value } },
    });
    const [found] = await explainFile(saved(JSON.stringify(runner)), { now: Date.parse(NOW) });
    expect(found?.verdict).toMatchObject({ state: 'failed', cause: { container } });
  });
});
