import { describe, it } from 'vitest';
import {
  ago,
  check,
  event,
  exited,
  killed,
  pod,
  type Row,
  recorded,
  running,
  unscheduled,
  waiting,
} from '../../../support/objects.ts';

const always = { restartPolicy: 'Always' };

describe('a stuck pod that is deleted', () => {
  const invented = { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } };
  const pulling = (age: number) => [
    recorded(30, pod({ age, state: waiting('ErrImagePull', 'not found') })),
    recorded(10, pod({ age, phase: 'Failed', state: invented, ready: false, deleted: [12, 30] }), 'DELETED'),
  ];
  const loop = { podSpec: always, restartCount: 5 };
  const crash = exited(137, 'OOMKilled', 60, 5);
  const looping = recorded(
    50,
    pod({ ...loop, state: waiting('CrashLoopBackOff', 'back-off 2m40s'), lastState: crash }),
  );
  it.each<Row>([
    [
      'keeps a cause that the delete overwrote',
      pulling(300),
      'gone/image-pull',
      { summary: /^Deleted while stuck: .*not found/, retryable: false },
    ],
    ['but not one that might yet have cleared', pulling(100), 'gone/deleted'],
    [
      'keeps its crash loop, and does not fail',
      [looping, recorded(10, killed({ ...loop, state: crash, deleted: [12, 30] }))],
      'terminating/oom-killed',
    ],
    [
      'keeps its want of a node',
      [unscheduled(900, 'Unschedulable', { deleted: [5, 0] })],
      'terminating/unschedulable',
    ],
    [
      'one that had recovered is only deleted',
      [
        recorded(3000, pod({ state: waiting('ErrImagePull', 'not found') })),
        recorded(10, killed({ state: exited(143, 'Error', 11, 2000), deleted: [12, 30] }), 'DELETED'),
      ],
      'gone/deleted',
    ],
  ])('%s', check);
});

describe('a container that ends', () => {
  const beside = (at: number, state = exited(1)) =>
    killed({ state, others: { dind: { state: exited(137, 'OOMKilled', at, 100) } } });
  const oom = { state: exited(137, 'OOMKilled') };
  const limit = (memory: string) => ({ resources: { limits: { memory } } });
  const saying = (message: string) => [killed({ state: { terminated: { exitCode: 1, message } } })];
  const resized = pod({
    podSpec: always,
    restartCount: 2,
    state: exited(143, 'Error', 20, 5),
    lastState: exited(1, 'Error', 60, 5),
  });
  it.each<Row>([
    [
      "just after a sidecar's OOM kill",
      [beside(25)],
      'failed/oom-killed',
      { summary: /dind ran out.*5s later container runner/, cause: { container: 'dind' } },
    ],
    ['long after it', [beside(900)], 'failed/exit-error', { summary: /dind ran out/ }],
    ['before it', [beside(10)], 'failed/exit-error', { summary: 'Container runner exited with code 1.' }],
    ['well, in spite of it', [beside(25, exited(0))], 'succeeded/completed'],
    [
      'of an OOM kill of its own',
      [beside(20, oom.state)],
      'failed/oom-killed',
      { cause: { container: 'runner' } },
    ],
    [
      "at the pod's limit",
      [killed({ ...oom, podSpec: limit('1Gi') })],
      'failed/oom-killed',
      { summary: /pod's limit is 1Gi/ },
    ],
    [
      'at the limit from before a resize',
      [
        killed({
          spec: limit('2Gi'),
          status: { containerStatuses: [{ name: 'runner', ...oom, ...limit('1Gi') }] },
        }),
      ],
      'failed/oom-killed',
      { summary: /limit 1Gi/ },
    ],
    [
      'for a resize, which is no crash',
      [resized, event('Killing', 'Container runner resize requires restart', 21)],
      'unready/unknown',
      { summary: /resize/, cause: { exitCode: null } },
    ],
    [
      'on Windows',
      [killed({ state: exited(-1073741819) })],
      'failed/exit-error',
      { summary: /0xC0000005, STATUS_ACCESS/ },
    ],
    [
      'on Windows, with an unknown status',
      [killed({ state: exited(-2147024894) })],
      'failed/exit-error',
      { summary: /\(0x80070002\)/ },
    ],
    [
      'on Windows, by a probe',
      [killed({ state: exited(-1073741510) }), event('Unhealthy', 'Liveness probe failed: 500', 22)],
      'failed/probe-failed',
    ],
    [
      'with a stack trace',
      saying('panic: no token\n\ngoroutine 1:\n\t/src/error.go:1'),
      'failed/exit-error',
      { summary: /: panic: no token\.$/ },
    ],
    [
      'with a structured log',
      saying('{"ts":1,"msg":"no token"}'),
      'failed/exit-error',
      { summary: /: no token\.$/ },
    ],
    [
      "with Tekton's reason",
      saying('[{"key":"Reason","value":"TimeoutExceeded","type":3}]'),
      'failed/exit-error',
      { summary: /: TimeoutExceeded\.$/ },
    ],
    [
      'between two snapshots',
      [
        recorded(30, unscheduled(30, 'Unschedulable')),
        recorded(10, killed({ age: 30, state: exited(1, 'Error', 20, 1) })),
      ],
      'failed/exit-error',
      { lastKnown: `Running (since ${ago(21)})` },
    ],
    [
      'with no status left',
      [killed({ state: running(), status: { conditions: [], containerStatuses: [] } })],
      'failed/unknown',
      { lastKnown: null },
    ],
  ])('%s', check);
});

describe('a pod of which only Events remain', () => {
  const of = { fieldPath: 'spec.containers{runner}' };
  const started = (at: number) => event('Started', 'Started container runner', at, of);
  const notFound = event('Failed', 'Failed to pull image "a:1": not found', 90, of);
  const full = event('FailedScheduling', '0/3 nodes are available: 3 Insufficient cpu.');
  const descheduler = (reason: string, message: string) => [
    event(reason, message),
    event('Killing', 'Stopping container runner'),
  ];
  it.each<Row>([
    [
      'descheduled',
      descheduler('LowNodeUtilization', 'pod evicted from a node by sigs.k8s.io/descheduler'),
      'gone/evicted',
      { summary: /descheduler: LowNodeUtilization/ },
    ],
    [
      'not descheduled',
      descheduler('EvictionFailed', 'pod eviction from a node by sigs.k8s.io/descheduler failed: limit'),
      'gone/unknown',
    ],
    [
      'preempted for a quota',
      [event('Informational', 'Preempted by Quota change enforcement process in root.a')],
      'gone/preempted',
      { summary: /root\.a/ },
    ],
    [
      'had no image',
      [notFound, event('Failed', 'Error: ErrImagePull', 90, of)],
      'gone/image-pull',
      { summary: /image a:1: not found/ },
    ],
    ['got it in the end', [notFound, started(50)], 'gone/unknown', { lastKnown: /^Started/ }],
    ['had no Secret', [event('Failed', 'Error: secret "s" not found', 25, of)], 'gone/config-error'],
    [
      'had no volume',
      [event('FailedMount', 'hostPath type check failed: /a is not a directory')],
      'gone/volume',
    ],
    [
      'kept exiting',
      [started(40), event('BackOff', 'Back-off restarting failed container runner in pod a')],
      'gone/exit-error',
    ],
    [
      'had stopped doing so',
      [event('BackOff', 'Back-off restarting failed container', 900), started(500)],
      'gone/unknown',
    ],
    ['waited long for a node', [{ ...full, firstTimestamp: ago(900) }], 'gone/unschedulable'],
    ['waited briefly', [full], 'gone/unknown', { summary: /Insufficient cpu/ }],
  ])('%s', check);
});
