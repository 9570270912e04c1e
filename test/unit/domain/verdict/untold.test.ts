import { test } from 'vitest';
import {
  check,
  condition,
  disruption,
  event,
  exited,
  node,
  pod,
  recorded,
  waiting,
} from '../../../support/objects.ts';

/** Causes that Kubernetes does not state, or no longer does. */

const unscheduled = (podSpec, conditions = []) =>
  pod({
    phase: 'Pending',
    podSpec: { nodeName: undefined, ...podSpec },
    status: { startTime: undefined, containerStatuses: [], conditions },
  });
const claim = (reference) => unscheduled({ resourceClaims: [{ name: 'gpu', ...reference }] });
const nodeAt = (at, resourceVersion, spec = {}) =>
  recorded(at, node({ metadata: { resourceVersion }, spec }));
const evicted = recorded(25, pod({ deleted: [25, 30], conditions: [disruption('EvictionByEvictionAPI')] }));
const CORDON = { unschedulable: true };

test.each([
  [
    'a drain whose node has been uncordoned',
    [nodeAt(30, '1', CORDON), evicted, nodeAt(5, '2')],
    'terminating/evicted',
    { summary: /drain of node worker-1/ },
  ],
  [
    'an eviction after an uncordon',
    [nodeAt(600, '1', CORDON), nodeAt(300, '2'), evicted],
    'terminating/evicted',
    { summary: /Eviction API/ },
  ],
  [
    'a missing ResourceClaim',
    [claim({ resourceClaimName: 'a100' })],
    'stuck/unschedulable',
    { summary: /a100/ },
  ],
  [
    'a missing template of one',
    [
      claim({ resourceClaimTemplateName: 'a100' }),
      event('FailedResourceClaimCreation', 'PodResourceClaim gpu: resource claim template "a100": not found'),
    ],
    'stuck/unschedulable',
    { summary: /a100.*not found/ },
  ],
  [
    'a native gang',
    [unscheduled({ schedulingGroup: { podGroupName: 'workers' } })],
    'stuck/unschedulable',
    { summary: /workers/ },
  ],
  [
    'a taint that the scheduler does not name',
    [
      unscheduled({}, [
        condition(
          'PodScheduled',
          'False',
          'Unschedulable',
          '0/2 nodes are available: 2 node(s) had untolerated taint(s).',
          3600,
        ),
      ]),
    ],
    'stuck/unschedulable',
    { hint: /nodes' taints first/ },
  ],
  ...[
    ['as it ends', { state: exited(137, 'RestartingAllContainers') }],
    [
      'before it runs again',
      { state: waiting('RestartingAllContainers'), lastState: exited(137, 'RestartingAllContainers') },
    ],
  ].map(([when, states]) => [
    `a restart in place, ${when}`,
    [pod({ ...states, conditions: [condition('AllContainersRestarting', 'True', 'ContainerExited')] })],
    'unready/unknown',
    { summary: /^(?!.*SIGKILL).*in place/, hint: /^(?!.*memory)/ },
  ]),
])('%s', (...row) => check(...row));
