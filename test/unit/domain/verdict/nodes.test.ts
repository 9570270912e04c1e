import { describe, it } from 'vitest';
import {
  ago,
  check,
  condition,
  disruption,
  downNode,
  event,
  exited,
  frozen,
  killed,
  node,
  nodeEvent,
  pod,
  type Row,
  recorded,
  taints,
} from '../../../support/objects.ts';

const UNREACHABLE = taints('node.kubernetes.io/unreachable', 'NoExecute');

describe('a node that is down or gone', () => {
  const byTaint = {
    deleted: [25, 30] as [number, number],
    conditions: [disruption('DeletionByTaintManager')],
  };
  const rebooted = nodeEvent('Rebooted', 'Node worker-1 has been rebooted, boot id: boot-2');
  const successor = (bootID: string) => [
    recorded(100, pod()),
    recorded(100, node()),
    recorded(10, node({ bootID, metadata: { uid: 'node-2', creationTimestamp: ago(10) } })),
  ];
  it.each<Row>([
    [
      'deleted first, in a stream with no times',
      [
        { type: 'ADDED', object: pod() },
        { type: 'DELETED', object: node() },
        { type: 'DELETED', object: pod({ deleted: [50, 0] }) },
      ],
      'gone/node-lost',
    ],
    [
      'one that is never mentioned is unknown',
      [pod(), node({ metadata: { name: 'other' } })],
      'ready',
      { selectable: true },
    ],
    [
      'Ready on the pod is not believed',
      [pod(), downNode(299)],
      'unready/node-lost',
      { selectable: false, since: ago(299) },
    ],
    [
      'lost on time',
      [frozen(300), downNode(300)],
      'lost/node-lost',
      { since: ago(0), stopped: false, retryable: true },
    ],
    ['Ready=False counts like Unknown', [pod(), downNode(400, undefined, 'False')], 'lost/node-lost'],
    [
      'False to Unknown is one outage',
      [recorded(400, pod()), recorded(400, downNode(400, undefined, 'False')), recorded(100, downNode(100))],
      'lost/node-lost',
      { since: ago(100) },
    ],
    [
      'two outages are not',
      [
        recorded(400, pod()),
        recorded(400, downNode(400)),
        recorded(200, node({ conditions: [condition('Ready', 'True', 'KubeletReady', '', 200)] })),
        recorded(100, downNode(100)),
      ],
      'unready/node-lost',
    ],
    [
      'a taint stands in for a missing status',
      [pod(), { ...node({ spec: UNREACHABLE }), status: {} }],
      'unready/node-lost',
    ],
    ['a taint that lags a recovery does not', [pod(), node({ spec: UNREACHABLE })], 'ready'],
    ['out of service', [pod(), downNode(60, taints('node.kubernetes.io/out-of-service'))], 'lost/node-lost'],
    [
      'shut down by the cloud',
      [pod(), downNode(60, taints('node.cloudprovider.kubernetes.io/shutdown'))],
      'lost/node-lost',
    ],
    [
      'shutting down',
      [pod(), downNode(10, undefined, 'False', 'node is shutting down')],
      'unready/node-shutdown',
      { selectable: false, risk: { reason: 'NodeShutdown' } },
    ],
    ['phase Unknown', [pod({ phase: 'Unknown' })], 'lost/node-lost'],
    ['deleted', [recorded(50, pod()), recorded(10, node(), 'DELETED')], 'lost/node-lost', { since: ago(10) }],
    [
      'removed, says an Event',
      [pod(), nodeEvent('RemovingNode', 'Removing Node worker-1 from Controller')],
      'lost/node-lost',
    ],
    ['a namesake was removed before the pod was made', [pod(), nodeEvent('RemovingNode', '', 4000)], 'ready'],
    [
      'not Ready, says an Event',
      [frozen(400), event('NodeNotReady', 'Node is not ready', 400)],
      'lost/node-lost',
    ],
    [
      'nothing says why the pod is frozen',
      [frozen(400)],
      'unready/unknown',
      { hint: /describe node worker-1/ },
    ],
    ['another machine took its name', successor('boot-2'), 'lost/node-lost'],
    ['its kubelet only registered again', successor('boot-1'), 'ready'],
    [
      'a new boot id',
      [recorded(100, pod()), recorded(100, node()), recorded(10, node({ bootID: 'boot-2' }))],
      'unready/node-lost',
    ],
    [
      'a reboot explains exit 255',
      [killed({ state: exited(255, 'Unknown') }), rebooted],
      'failed/node-lost',
      { stopped: true },
    ],
    ['but not exit 1', [killed({ state: exited(1) }), rebooted], 'failed/exit-error'],
    [
      'an end outranks a later loss',
      [pod({ phase: 'Succeeded', state: exited(0, 'Completed', 900, 60) }), downNode(400)],
      'succeeded/completed',
    ],
    ['lost outranks terminating', [frozen(400, byTaint), downNode(400, UNREACHABLE)], 'lost/node-lost'],
    [
      'a taint that stands for a dead node',
      [frozen(100, byTaint), downNode(100, UNREACHABLE)],
      'terminating/node-lost',
    ],
    [
      'a taint that does not',
      [pod(byTaint), node({ spec: taints('maintenance', 'NoExecute') })],
      'terminating/evicted',
      { summary: /taint maintenance/ },
    ],
    [
      'nor after an outage that is over',
      [
        killed(byTaint),
        event('NodeNotReady', 'Node is not ready', 900),
        node({ conditions: [condition('Ready', 'True', 'KubeletReady', '', 800)] }),
      ],
      'failed/evicted',
    ],
    [
      'force-deleted from a dead node',
      [recorded(400, downNode(400)), recorded(5, frozen(400, { deleted: [5, 0] }), 'DELETED')],
      'gone/node-lost',
      { stopped: false },
    ],
    [
      'force-deleted while its phase was Unknown',
      [recorded(5, pod({ phase: 'Unknown', deleted: [5, 0] }), 'DELETED')],
      'gone/node-lost',
    ],
    [
      'deleted before its node went',
      [recorded(50, pod({ deleted: [50, 0] }), 'DELETED'), recorded(10, node(), 'DELETED')],
      'gone/deleted',
    ],
  ])('%s', check);
});

describe('a node at risk', () => {
  const doomed = (name: string, reason: string, ...objects: Row[1]): Row => [
    name,
    [pod(), ...objects],
    'ready',
    { selectable: false, risk: { reason } },
  ];
  const risky = (reason: string, object: Row[1][0]): Row => [
    reason,
    [pod(), object],
    'ready',
    { selectable: true, risk: { reason } },
  ];
  const safe = (name: string, ...objects: Row[1]): Row => [
    name,
    [pod(), ...objects],
    'ready',
    { selectable: true, risk: null },
  ];
  const NTH = 'aws-node-termination-handler/';
  const shutdown = nodeEvent('Shutdown', 'Shutdown manager detected shutdown event');
  it.each<Row>([
    doomed('being deleted', 'NodeDeleting', node({ metadata: { deletionTimestamp: ago(5) } })),
    ...[
      'ToBeDeletedByClusterAutoscaler',
      'karpenter.sh/disrupted',
      'karpenter.sh/disruption',
      `${NTH}spot-itn`,
      `${NTH}asg-lifecycle-termination`,
      `${NTH}scheduled-maintenance`,
      'cloud.google.com/impending-node-termination',
      'remediator.kubernetes.azure.com/unschedulable',
    ].map((key) => doomed(key, key, node({ spec: taints(key) }))),
    ...['SpotInterrupted', 'SpotInterruption', 'ASGLifecycle', 'SQSTermination'].map((reason) =>
      doomed(reason, reason, node(), nodeEvent(reason, '')),
    ),
    doomed('a shutdown has begun', 'Shutdown', node(), shutdown),
    risky('Cordoned', node({ spec: { unschedulable: true } })),
    risky(`${NTH}rebalance-recommendation`, node({ spec: taints(`${NTH}rebalance-recommendation`) })),
    ...['MemoryPressure', 'DiskPressure', 'PIDPressure', 'VMEventScheduled'].map((type) =>
      risky(type, node({ conditions: [condition(type, 'True')] })),
    ),
    ...[
      'DeletionCandidateOfClusterAutoscaler',
      'karpenter.sh/unregistered',
      'kubernetes.azure.com/scalesetpriority',
    ].map((key) => safe(key, node({ spec: taints(key, 'NoExecute') }))),
    safe('a spot label', node({ metadata: { labels: { 'karpenter.sh/capacity-type': 'spot' } } })),
    safe('pressure that has passed', node({ conditions: [condition('MemoryPressure', 'False')] })),
    safe('a notice that it outlived', node(), nodeEvent('SpotInterrupted', '', 1000)),
    safe(
      'a cancelled shutdown',
      node(),
      shutdown,
      nodeEvent('Shutdown', 'Shutdown manager detected shutdown cancellation', 10),
    ),
  ])('%s', check);
});
