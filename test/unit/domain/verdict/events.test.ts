import { describe, expect, it } from 'vitest';
import { explainObjects } from '../../../support/cases.ts';
import {
  ago,
  check,
  downNode,
  event,
  exited,
  killed,
  NOW,
  node,
  nodeEvent,
  pod,
  type Row,
  recorded,
} from '../../../support/objects.ts';

const scheduled = event('Scheduled', 'Successfully assigned ci/runner-0 to worker-1', 3000);
const stopping = event('Killing', 'Stopping container runner', 24);
const NO_UID = { uid: undefined };
const marking = (at = 25) =>
  event('TaintManagerEviction', 'Marking for deletion Pod ci/runner-0', at, NO_UID);
const cancelling = (at = 25) =>
  event('TaintManagerEviction', 'Cancelling deletion of Pod ci/runner-0', at, NO_UID);
const scaleDown = (at = 25) => event('ScaleDown', 'deleting pod for node scale down', at);

/** The same Event as events.k8s.io/v1 serves it. */
function inNewApi({ involvedObject, message, lastTimestamp, reason, metadata }: ReturnType<typeof event>) {
  const eventTime = lastTimestamp.replace('Z', '.000000Z');
  return {
    apiVersion: 'events.k8s.io/v1',
    kind: 'Event',
    metadata,
    reason,
    regarding: involvedObject,
    note: message,
    eventTime,
    deprecatedLastTimestamp: null,
  };
}

describe('a pod that only Events name', () => {
  const cases: [string, ReturnType<typeof event>[], string][] = [
    ['Preempted', [event('Preempted', 'Preempted by pod 1234 on node worker-1'), stopping], 'preempted'],
    ['Preempting', [event('Preempting', 'Preempted in order to admit critical pod'), stopping], 'preempted'],
    [
      'Stopped by Kueue',
      [event('Stopped', 'Exceeded the PodsReady timeout ci/train'), stopping],
      'preempted',
    ],
    ['Evict by Volcano', [event('Evict', 'Pod is evicted, because of preempt')], 'preempted'],
    [
      'Evicted by the kubelet',
      [event('Evicted', 'The node was low on resource: memory. '), stopping],
      'evicted',
    ],
    ['Evicted by Karpenter', [event('Evicted', 'Evicted pod: Underutilized'), stopping], 'evicted'],
    ['Disrupted', [event('Disrupted', 'Deleting the pod to accommodate the terminationTime')], 'evicted'],
    [
      'PodEviction',
      [event('PodEviction', 'Pod evicted due to node drain (node worker-1)', 25, NO_UID)],
      'evicted',
    ],
    ['ScaleDown', [scaleDown(), stopping], 'evicted'],
    ['ScaleDown that failed', [scaleDown(), event('ScaleDownFailed', 'failed to delete pod', 20)], 'unknown'],
    ['a taint', [marking(), stopping], 'evicted'],
    ['a taint, called off', [cancelling()], 'unknown'],
    ['a taint on a dead node', [event('NodeNotReady', 'Node is not ready', 325), marking()], 'node-lost'],
    [
      'a taint after an outage that ended',
      [event('NodeNotReady', 'Node is not ready', 900), cancelling(800), marking()],
      'evicted',
    ],
    ['NodeNotReady', [event('NodeNotReady', 'Node is not ready')], 'node-lost'],
    [
      'DeadlineExceeded',
      [event('DeadlineExceeded', 'Pod was active on the node longer than the specified deadline')],
      'deadline-exceeded',
    ],
    ['OutOfcpu', [event('OutOfcpu', "Node didn't have enough resource: cpu")], 'rejected'],
    ['Evicted at admission', [event('Evicted', 'The node had condition: [DiskPressure]. ')], 'rejected'],
    ['a liveness kill', [event('Unhealthy', 'Liveness probe failed: 500'), stopping], 'probe-failed'],
    [
      'a liveness kill long before',
      [event('Killing', 'Container runner failed liveness probe', 900), stopping],
      'unknown',
    ],
    [
      'a postStart hook',
      [event('FailedPostStartHook', 'PostStartHook failed', 25, { fieldPath: 'spec.containers{runner}' })],
      'start-error',
    ],
    ['Killing alone gives no cause', [stopping], 'unknown'],
    ['RemovingNode', [nodeEvent('RemovingNode', 'Removing Node worker-1 from Controller')], 'node-lost'],
    ['DeletingNode', [nodeEvent('DeletingNode', 'Deleting node worker-1')], 'node-lost'],
    ['Rebooted', [nodeEvent('Rebooted', 'Node worker-1 has been rebooted')], 'node-lost'],
    ['a node removed after the pod was stopped', [stopping, nodeEvent('RemovingNode', '', 5)], 'unknown'],
    [
      'Shutdown',
      [nodeEvent('Shutdown', 'Shutdown manager detected shutdown event'), stopping],
      'node-shutdown',
    ],
    [
      'SpotInterrupted',
      [nodeEvent('SpotInterrupted', 'Spot interruption warning was triggered'), stopping],
      'evicted',
    ],
  ];
  it.each(cases)('%s', async (name, events, cause) => {
    const all = [scheduled, ...events];
    await check(name, all, `gone/${cause}`, { uid: 'pod-1', node: 'worker-1', stopped: false });
    await check(name, all.map(inNewApi).reverse(), `gone/${cause}`);
  });

  it.each<Row>([
    [
      'is gone even if no Event is evidence',
      [event('Started', 'Started container runner')],
      'gone/unknown',
      { since: ago(25) },
    ],
    ['or none has a UID', [marking()], 'gone/evicted', { name: 'runner-0' }],
    [
      'keeps how far it came',
      [event('FailedScheduling', '0/3 nodes are available')],
      'gone/unknown',
      { lastKnown: 'FailedScheduling (0/3 nodes are available)' },
    ],
    ['on a node that is down', [scheduled, downNode(400)], 'gone/node-lost'],
    ['on a node that is well', [scheduled, node()], 'gone/unknown'],
  ])('%s', check);
});

describe('Events beside a pod', () => {
  it.each<Row>([
    [
      'late evidence corrects the cause',
      [recorded(20, killed({ deleted: [25, 30] }), 'DELETED'), recorded(5, scaleDown())],
      'gone/evicted',
    ],
    [
      'an eviction that never came does not explain a crash',
      [killed({ state: exited(1) }), scaleDown(200)],
      'failed/exit-error',
    ],
    [
      'nor a success',
      [
        pod({ phase: 'Succeeded', state: exited(0) }),
        event('Preempted', 'Preempted by pod 1 on node worker-1', 19),
      ],
      'succeeded/completed',
    ],
    ['nor a delete much later', [pod({ deleted: [5, 30] }), scaleDown(3000)], 'terminating/deleted'],
    [
      'a namesake inherits no Event without a UID',
      [pod({ age: 20, deleted: [5, 30] }), marking(30)],
      'terminating/deleted',
    ],
    [
      "nor one with another's",
      [pod({ deleted: [5, 30] }), event('Preempted', '', 10, { uid: 'pod-0' })],
      'terminating/deleted',
    ],
    [
      'a recording that misses a delete',
      [recorded(100, pod()), recorded(10, pod({ age: 10, metadata: { uid: 'pod-2' } }))],
      'gone/unknown',
    ],
  ])('%s', check);

  it('gives an Event without a UID to the namesake that lived then', async () => {
    const successor = pod({ age: 10, deleted: [2, 30], metadata: { uid: 'pod-2' } });
    const found = await explainObjects([scheduled, successor, marking()], NOW);
    expect(found.map(({ verdict }) => [verdict.uid, verdict.cause?.kind])).toEqual([
      ['pod-1', 'evicted'],
      ['pod-2', 'deleted'],
    ]);
  });

  it("does not take a static pod's Events for those of a dead namesake", async () => {
    const mirror = pod({ metadata: { annotations: { 'kubernetes.io/config.mirror': 'hash' } } });
    const found = await explainObjects([event('Pulled', '', 25, { uid: 'hash' }), mirror], NOW);
    expect(found.map(({ verdict }) => verdict.state)).toEqual(['ready']);
  });
});
