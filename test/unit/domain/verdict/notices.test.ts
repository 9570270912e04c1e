import { describe, it } from 'vitest';
import {
  ago,
  check,
  condition,
  disruption,
  downNode,
  event,
  exited,
  killed,
  node,
  nodeEvent,
  pod,
  type Row,
  recorded,
  taints,
} from '../../../support/objects.ts';

const aks = (what: string) =>
  node({
    conditions: [condition('VMEventScheduled', 'True', 'VMEventScheduled', `${what} Scheduled: soon`)],
  });
const spot = (at = 100) => nodeEvent('SpotInterrupted', 'Spot interruption warning was triggered', at);
const reclaimed = node({ spec: taints('aws-node-termination-handler/spot-itn') });

describe('a notice as a risk', () => {
  const gke = node({ metadata: { labels: { 'cloud.google.com/active-node-maintenance': 'ONGOING' } } });
  it.each([
    ['PreemptScheduled', aks('Preempt'), false],
    ['RedeployScheduled', aks('Redeploy'), false],
    ['FreezeScheduled', aks('Freeze'), true],
    ['VMEventScheduled', aks('Novel'), true],
    ['RebootScheduled', nodeEvent('RebootScheduled', ''), false],
    ['InstanceUnhealthy', nodeEvent('InstanceUnhealthy', ''), false],
    ['SpotRebalanceRecommendation', nodeEvent('SpotRebalanceRecommendation', ''), true],
    ['SQSTermination', nodeEvent('SQSTermination', 'Rebalance recommendation event received.'), true],
    ['cloud.google.com/active-node-maintenance', gke, false],
  ])('%s', (reason, object, selectable) =>
    check('', [pod(), object], 'ready', { selectable, risk: { reason } }),
  );

  it.each<Row>([
    [
      'a launch is none',
      [pod(), nodeEvent('ASGLifecycle', 'ASG Lifecycle Launch event received.')],
      'ready',
      { risk: null },
    ],
    [
      'AKS says when',
      [pod(), nodeEvent('PreemptScheduled', 'Preempt Scheduled: Sun, 01 Mar 2026 10:00:10 GMT. More')],
      'ready',
      { deadline: ago(-10) },
    ],
    [
      'so does AWS',
      [
        pod(),
        nodeEvent('SpotInterruption', `Spot ITN received. Instance will be interrupted at ${ago(-90)} `),
      ],
      'ready',
      { deadline: ago(-90) },
    ],
  ])('%s', check);
});

describe('a notice as the later cause', () => {
  const named = { summary: /spot/, retryable: true };
  const shutDown = killed({
    status: { reason: 'Terminated', message: 'Pod was terminated in response to imminent node shutdown.' },
  });
  it.each<Row>([
    [
      'a drain',
      [pod({ deleted: [25, 30], conditions: [disruption('EvictionByEvictionAPI')] }), spot()],
      'terminating/evicted',
      named,
    ],
    ['a plain delete', [pod({ deleted: [25, 30] }), spot()], 'terminating/evicted', named],
    [
      'a shutdown',
      [shutDown, nodeEvent('TerminatingOnInterruption', '', 101), spot()],
      'failed/node-shutdown',
      named,
    ],
    ['a kill with no delete', [killed(), spot()], 'failed/node-shutdown', named],
    ['a node that stopped answering', [pod(), downNode(400), spot(500)], 'lost/node-lost', named],
    [
      'a taint that went with its node',
      [recorded(200, pod()), recorded(130, reclaimed), recorded(10, reclaimed, 'DELETED')],
      'lost/node-lost',
      named,
    ],
    ['not a delete before it', [pod({ deleted: [25, 30] }), spot(10)], 'terminating/deleted'],
    [
      'nor one before a taint',
      [recorded(60, pod({ deleted: [60, 90] })), recorded(10, reclaimed)],
      'terminating/deleted',
    ],
    ['nor one long after', [pod({ deleted: [25, 30] }), spot(3000)], 'terminating/deleted'],
    [
      'nor a pod made since',
      [pod({ age: 100, deleted: [25, 30] }), nodeEvent('RebootScheduled', '', 900)],
      'terminating/deleted',
    ],
    ['nor a failure of its own', [killed({ state: exited(1) }), spot()], 'failed/exit-error'],
    [
      'nor a probe kill',
      [killed(), event('Killing', 'Container runner failed liveness probe', 21), spot()],
      'failed/probe-failed',
    ],
  ])('%s', check);
});
