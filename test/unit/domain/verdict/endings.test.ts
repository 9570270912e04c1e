import { describe, it } from 'vitest';
import {
  ago,
  check,
  condition,
  disruption,
  event,
  exited,
  killed,
  node,
  pod,
  type Row,
  recorded,
  taints,
  unscheduled,
  waiting,
} from '../../../support/objects.ts';

const stated = (reason: string, message: string) => killed({ status: { reason, message } });
const refused = (reason: string, message: string) =>
  pod({ phase: 'Failed', status: { reason, message, conditions: [], containerStatuses: [] } });
const byKueue = (reason: string, message?: string, type = 'TerminationTarget') =>
  pod({ deleted: [25, 30], conditions: [condition(type, 'True', reason, message)] });
const always = { restartPolicy: 'Always' };
const PRESSURE = 'The node was low on resource: memory. ';
const SHUTDOWN = 'Pod was terminated in response to imminent node shutdown.';
const DEADLINE = 'Pod was active on the node longer than the specified deadline';

describe('deletion', () => {
  it.each<Row>([
    [
      'begins a grace period before its deletionTimestamp',
      [pod({ deleted: [10, 900] })],
      'terminating/deleted',
      { since: ago(10), deadline: ago(-890), selectable: false, stopped: false, retryable: true },
    ],
    [
      'keeps the first start seen',
      [recorded(25, pod({ deleted: [25, 30] })), recorded(5, killed({ deleted: [5, 0] }))],
      'terminating/deleted',
      { since: ago(25), stopped: true },
    ],
    [
      'killed at the end of its grace period',
      [killed({ deleted: [50, 30] })],
      'terminating/deleted',
      { stopped: true },
    ],
    [
      'exit 0 on SIGTERM is no success',
      [pod({ phase: 'Succeeded', state: exited(0), deleted: [21, 30] })],
      'terminating/deleted',
    ],
    ['an earlier failure is kept', [killed({ state: exited(1), deleted: [19, 0] })], 'failed/exit-error'],
    [
      'an earlier success is kept',
      [pod({ phase: 'Succeeded', state: exited(0), deleted: [5, 0] })],
      'succeeded/completed',
    ],
    [
      'an end in the same second is put down to it',
      [killed({ state: exited(1), deleted: [20, 0] })],
      'terminating/deleted',
    ],
    [
      'a crash that would have been restarted is no failure',
      [pod({ state: exited(1), deleted: [5, 30], podSpec: always })],
      'terminating/deleted',
    ],
    [
      'a finalizer is named',
      [killed({ deleted: [25, 30], metadata: { finalizers: ['a.test/hold'] } })],
      'terminating/deleted',
      { hint: /a\.test\/hold/ },
    ],
    [
      'a forced one does not stop the process',
      [recorded(5, pod({ deleted: [5, 0] }), 'DELETED')],
      'gone/deleted',
      { stopped: false, deadline: null },
    ],
    [
      'of a pod that no node had',
      [recorded(5, unscheduled(60, 'Unschedulable', { deleted: [5, 0] }), 'DELETED')],
      'gone/deleted',
      { stopped: true },
    ],
    ['leaving a selector is no death', [recorded(5, pod(), 'DELETED')], 'ready'],
  ])('%s', check);
});

describe('DisruptionTarget', () => {
  const reasons = [
    ['PreemptionByScheduler', 'preempted'],
    ['PreemptionByKubeScheduler', 'preempted'],
    ['EvictionByEvictionAPI', 'evicted'],
    ['DeletionByTaintManager', 'evicted'],
    ['DeletionByDeviceTaintManager', 'evicted'],
    ['DeletionByPodGC', 'node-lost'],
    ['DeletionByGCPControllerManager', 'node-lost'],
    ['TerminationByKubelet', 'evicted', PRESSURE],
    ['TerminationByKubelet', 'node-shutdown', SHUTDOWN],
    ['TerminationByKubelet', 'preempted', 'Pod was preempted by Kubelet to accommodate a critical pod.'],
    ['SomethingNew', 'unknown'],
  ] as const;

  it.each<Row>(
    reasons.flatMap(([reason, cause, message]): Row[] => {
      const conditions = [disruption(reason, message)];
      return [
        [
          `${reason} as ${cause}, before any delete`,
          [pod({ conditions })],
          `terminating/${cause}`,
          { stopped: false, retryable: cause !== 'unknown' },
        ],
        [
          `${reason} as ${cause} outranks exit 137`,
          [killed({ conditions })],
          `failed/${cause}`,
          { stopped: true },
        ],
        [
          `${reason} as ${cause} outranks exit 0`,
          [pod({ phase: 'Succeeded', state: exited(0), conditions })],
          `failed/${cause}`,
        ],
      ];
    }),
  )('%s', check);

  const evicting = disruption('EvictionByEvictionAPI');
  it.each<Row>([
    [
      'withdrawn, it does not explain a later delete',
      [
        recorded(25, pod({ conditions: [evicting] })),
        recorded(20, pod({ conditions: [condition('DisruptionTarget', 'False')] })),
        recorded(5, pod({ deleted: [5, 30] })),
      ],
      'terminating/deleted',
    ],
    [
      'it does not explain an earlier end',
      [pod({ phase: 'Succeeded', state: exited(0, 'Completed', 600, 60), conditions: [evicting] })],
      'succeeded/completed',
    ],
    [
      'a drain says why the node goes',
      [pod({ conditions: [evicting] }), node({ spec: taints('aws-node-termination-handler/spot-itn') })],
      'terminating/evicted',
      { summary: /spot instance/ },
    ],
    [
      'a preemptor in the same input is named',
      [
        killed({ deleted: [25, 30] }),
        pod({ metadata: { name: 'urgent', uid: 'pod-2' } }),
        event('Preempted', 'Preempted by pod pod-2 on node worker-1'),
      ],
      'failed/preempted',
      { summary: /pod ci\/urgent/ },
    ],
  ])('%s', check);
});

describe('other schedulers', () => {
  it.each<Row>([
    ...[
      'Preempted',
      'PodsReadyTimeout',
      'AdmissionCheck',
      'ClusterQueueStopped',
      'NodeFailures',
      'DeactivatedDueToX',
    ]
      .map((cause) => `WorkloadEvictedDueTo${cause}`)
      .concat('WorkloadEvicted', 'WorkloadDeleted', 'NotAdmitted', 'NoMatchingWorkload')
      .map(
        (reason): Row => [
          reason,
          [byKueue(reason)],
          'terminating/preempted',
          { cause: { by: 'Kueue', reason } },
        ],
      ),
    [
      'Kueue fails a pod itself',
      [
        pod({
          phase: 'Failed',
          conditions: [condition('TerminatedByKueue', 'True', 'UnschedulableOnAssignedNode')],
        }),
      ],
      'failed/preempted',
    ],
    [
      'a ready pod goes down with its slow workload',
      [byKueue('WorkloadEvictedDueToPodsReadyTimeout')],
      'terminating/preempted',
      { hint: /another of its workload/ },
    ],
    [
      'a timeout during a pull',
      [
        pod({
          state: waiting('ContainerCreating'),
          deleted: [25, 30],
          conditions: [condition('TerminationTarget', 'True', 'WorkloadEvictedDueToPodsReadyTimeout')],
        }),
        event('Pulling', 'Pulling image "app"', 300),
      ],
      'terminating/preempted',
      { hint: /still pulling/ },
    ],
    ...[
      ['preempt', 'preempted'],
      ['reclaim', 'preempted'],
      ['shuffle', 'evicted'],
    ].map(
      ([why, cause]): Row => [
        `Volcano, because of ${why}`,
        [
          pod({
            deleted: [25, 30],
            conditions: [
              disruption('PreemptionByScheduler'),
              condition('Ready', 'False', 'Evict', `Pod is evicted, because of ${why}`),
            ],
          }),
        ],
        `terminating/${cause}`,
        { cause: { by: 'Volcano' } },
      ],
    ),
  ])('%s', check);
});

describe('status.reason', () => {
  const R = 'Pod was rejected: ';
  it.each<Row>([
    [
      'node pressure',
      [stated('Evicted', PRESSURE)],
      'failed/evicted',
      { retryable: true, hint: /memory request/ },
    ],
    ...[
      'Usage of EmptyDir volume "v" exceeds the limit "1Gi". ',
      'Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ',
      'Container runner exceeded its local ephemeral storage limit "1Gi". ',
    ].map((message): Row => [message, [stated('Evicted', message)], 'failed/evicted', { retryable: false }]),
    [
      'a critical pod',
      [stated('Preempting', 'Preempted in order to admit critical pod')],
      'failed/preempted',
    ],
    ['a shutdown', [stated('Terminated', SHUTDOWN)], 'failed/node-shutdown', { retryable: true }],
    ['an old shutdown', [stated('Shutdown', 'Node is shutting, evicting pods')], 'failed/node-shutdown'],
    ['a deadline', [stated('DeadlineExceeded', DEADLINE)], 'failed/deadline-exceeded', { retryable: false }],
    ['NodeLost', [pod({ status: { reason: 'NodeLost' } })], 'lost/node-lost', { stopped: false }],
    [
      'one never heard of',
      [refused('Novel', 'Something new')],
      'failed/unknown',
      { summary: 'Failed (Novel): Something new.' },
    ],
    [
      'an invented 137',
      [
        killed({
          state: { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } },
          status: { reason: 'Evicted', message: PRESSURE },
        }),
      ],
      'failed/evicted',
      { cause: { exitCode: null } },
    ],
    ...(
      [
        ['Evicted', `${R}The node had condition: [DiskPressure]. `],
        ['Evicted', 'Pod The node had condition: [DiskPressure]. '],
        ['NodeShutdown', `${R}Pod was rejected as the node is shutting down.`],
        ['OutOfmemory', `${R}Node didn't have enough resource: memory`],
        ['OutOfnvidia.com/gpu', "Pod Node didn't have enough resource: nvidia.com/gpu"],
        ['NodeAffinity', `${R}Predicate NodeAffinity failed`],
        ['UnexpectedAdmissionError', 'Pod Allocate failed'],
        ['Novel', `${R}for a new reason`],
      ] as const
    ).map(
      ([reason, message]): Row => [
        `${reason}: ${message}`,
        [refused(reason, message)],
        'failed/rejected',
        { retryable: true, stopped: true, since: ago(3600) },
      ],
    ),
  ])('%s', check);
});
