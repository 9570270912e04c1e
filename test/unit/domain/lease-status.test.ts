import { expect, test } from 'vitest';
import { mergeNode, noNodeFacts } from '../../../shared/domain/facts/merge-node.ts';
import { observeNode } from '../../../shared/domain/facts/observe.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import { ago, status } from '../../support/kubelet.ts';
import { podRecord } from '../../support/records.ts';

const always = { spec: { restartPolicy: 'Always' } };
const oom = status.exit({ code: 137, reason: 'OOMKilled' });
const stamp = { epoch: 0, rv: '1', at: 0 };
const node = (more) =>
  mergeNode(noNodeFacts('worker'), observeNode({ metadata: { name: 'worker' }, ...more }, stamp));

test.each([
  ['stays ready', (pod) => pod, 'held', undefined],
  ['is not ready', (pod) => pod.see(status.unready(), always), 'draining', 'unknown'],
  [
    'is deleted, and still runs',
    (pod) => pod.see(status.ready(), { ...always, metadata: { deletionTimestamp: ago() } }),
    'draining',
    'deleted',
  ],
  [
    'leaves its pool',
    (pod) => pod.see(status.ready(), { ...always, metadata: { labels: {} } }),
    'draining',
    undefined,
  ],
  [
    'is on a cordoned node',
    (pod) => Object.assign(pod, { node: node({ spec: { unschedulable: true } }) }),
    'draining',
    undefined,
  ],
  ['fails', (pod) => pod.see(status.failed()), 'broken', 'exit-error'],
  [
    'waits to restart',
    (pod) => pod.see(status.ready({ ready: false, state: { waiting: {} }, lastState: oom }), always),
    'broken',
    'oom-killed',
  ],
  [
    'is ready again after a restart',
    (pod) => pod.see(status.ready({ restartCount: 1, lastState: oom }), always),
    'broken',
    'oom-killed',
  ],
  [
    'restarted, and does not say why',
    (pod) => pod.see(status.ready({ restartCount: 1 }), always),
    'broken',
    'unknown',
  ],
  [
    'is on a node with a new boot id',
    (pod) => Object.assign(pod, { node: node({ status: { nodeInfo: { bootID: 'second' } } }) }),
    'broken',
    'node-lost',
  ],
])('the lease of a pod that %s', (_, happen, expected, kind) => {
  const pod = podRecord().see(status.ready(), always);
  const entry = { grantedAt: pod.now, restarts: 0, bootId: 'first' };
  happen(pod);
  const { status: actual, cause } = leaseStatus(entry, 'runners', pod.record, pod.judgement());
  expect([actual, cause?.kind]).toEqual([expected, kind]);
});
