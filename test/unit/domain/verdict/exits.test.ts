import { describe, it } from 'vitest';
import {
  ago,
  check,
  event,
  exited,
  killed,
  pod,
  type Row,
  running,
  waiting,
} from '../../../support/objects.ts';

const always = { restartPolicy: 'Always' };

describe('containers that end', () => {
  const sidecar = (state: object) => ({ sidecar: { state: { ...state } } });
  const rule = (operator: string) => ({
    restartPolicyRules: [{ action: 'Restart', exitCodes: { operator, values: [42] } }],
  });
  const noBash = {
    terminated: {
      exitCode: 128,
      reason: 'ContainerCannotRun',
      message: 'exec: "bash": executable file not found in $PATH',
    },
  };
  it.each<Row>([
    [
      'an exit code in quotes',
      [killed({ state: { terminated: { exitCode: '3' } } })],
      'failed/exit-error',
      { cause: { exitCode: 3 } },
    ],
    [
      '137 is not an OOM kill',
      [killed()],
      'failed/exit-error',
      { since: ago(20), retryable: false, cause: { exitCode: 137, container: 'runner' } },
    ],
    [
      'an OOM kill with exit 0',
      [pod({ phase: 'Succeeded', state: exited(0, 'OOMKilled') })],
      'failed/oom-killed',
    ],
    [
      'ContainerCannotRun',
      [killed({ state: noBash })],
      'failed/start-error',
      { summary: /bash is not in its image/ },
    ],
    ['an end that nobody saw', [killed({ state: exited(255, 'Unknown') })], 'failed/unknown'],
    [
      'an end with no time is dated by the status, not the present',
      [killed({ state: noBash })],
      'failed/start-error',
      { since: ago(20) },
    ],
    [
      'a probe kill with exit 0',
      [
        pod({ phase: 'Succeeded', state: exited(0) }),
        event('Unhealthy', 'Liveness probe failed: 500', 22),
        event('Killing', 'Stopping container runner', 21),
      ],
      'failed/probe-failed',
    ],
    [
      'a startup probe',
      [killed(), event('Killing', 'Container runner failed startup probe', 21)],
      'failed/probe-failed',
      { summary: /startup probe/ },
    ],
    [
      'a probe that failed long before',
      [killed(), event('Unhealthy', 'Liveness probe failed: 500', 1000)],
      'failed/exit-error',
    ],
    [
      'a probe that failed as the work ended by itself',
      [killed({ state: exited(1) }), event('Unhealthy', 'Liveness probe failed: refused', 20)],
      'failed/exit-error',
    ],
    [
      'main succeeded and a plain sidecar failed',
      [pod({ phase: 'Failed', state: exited(0), others: sidecar(exited(1)) })],
      'succeeded/completed',
    ],
    [
      'main failed and a plain sidecar lives',
      [pod({ state: exited(1), others: sidecar(running()) })],
      'failed/exit-error',
      { stopped: true },
    ],
    [
      'a native sidecar is killed at the end',
      [pod({ phase: 'Succeeded', state: exited(0), inits: { proxy: { state: exited(137), spec: always } } })],
      'succeeded/completed',
    ],
    [
      'phase Failed with main reported running',
      [pod({ phase: 'Failed' })],
      'failed/unknown',
      { stopped: false },
    ],
    [
      'an init container under Never',
      [pod({ state: waiting('PodInitializing'), inits: { setup: { state: exited(2) } } })],
      'failed/exit-error',
      { stopped: true, cause: { container: 'setup' } },
    ],
    [
      'an init container under Always',
      [
        pod({
          age: 60,
          state: waiting('PodInitializing'),
          podSpec: always,
          inits: { setup: { state: exited(2, 'Error', 20, 5) } },
        }),
      ],
      'starting/exit-error',
      { stopped: false },
    ],
    [
      'OnFailure restarts a failure',
      [pod({ state: exited(1), podSpec: { restartPolicy: 'OnFailure' } })],
      'unready/exit-error',
      { stopped: false },
    ],
    [
      'OnFailure lets a success be',
      [pod({ state: exited(0), podSpec: { restartPolicy: 'OnFailure' } })],
      'succeeded/completed',
    ],
    [
      "the container's policy outranks the pod's",
      [pod({ state: exited(1), spec: { restartPolicy: 'Never' }, podSpec: always })],
      'failed/exit-error',
    ],
    ['a restart rule that matches', [pod({ state: exited(42), spec: rule('In') })], 'unready/exit-error'],
    ['a restart rule that does not', [pod({ state: exited(42), spec: rule('NotIn') })], 'failed/exit-error'],
    [
      'RestartingAllContainers',
      [pod({ state: waiting('RestartingAllContainers'), lastState: exited(137, 'OOMKilled') })],
      'unready/oom-killed',
    ],
    [
      'Pending after the runtime lost its state',
      [
        pod({
          phase: 'Pending',
          state: waiting('ContainerCreating'),
          lastState: exited(137, 'ContainerStatusUnknown'),
          podSpec: always,
        }),
      ],
      'unready/unknown',
    ],
  ])('%s', check);
});
