import { describe, it } from 'vitest';
import { check, condition, event, pod, type Row, waiting } from '../../../support/objects.ts';

const pending = (message?: string, podSpec = {}, age = 60) =>
  pod({
    age,
    phase: 'Pending',
    podSpec: { nodeName: undefined, ...podSpec },
    status: {
      startTime: undefined,
      containerStatuses: [],
      conditions: message ? [condition('PodScheduled', 'False', 'Unschedulable', message, age)] : [],
    },
  });
const FULL = '0/3 nodes are available: 3 Insufficient cpu.';

describe("the scheduler's reasons", () => {
  it.each([
    ['1 Insufficient memory, 2 node(s) had untolerated taint {a: b}', /enough memory/],
    ['1 Insufficient cpu, 2 Insufficient nvidia.com/gpu.', /advertises nvidia.com\/gpu\.$/],
    ['3 Too many pods', /maxPods/],
    ["3 node(s) didn't have free ports for the requested pod ports", /hostPort/],
    ["3 node(s) didn't match Pod's node affinity/selector", /labels/],
    ['3 node(s) had untolerated taint {gpu: true}', /Add a toleration/],
    ["1 node(s) had untolerated taint(s), 2 node(s) didn't match Pod's node affinity/selector", /either/],
    ['3 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }', /marked disk-pressure/],
    ['3 node(s) were unschedulable', /cordoned/],
    ["3 node(s) didn't match pod anti-affinity rules", /anti-affinity/],
    ["3 node(s) didn't match pod affinity rules", /needs another pod/],
    ["3 node(s) didn't match pod topology spread constraints", /maxSkew/],
    ['2 Insufficient cpu, 1 node(s) had volume node affinity conflict', /zone/],
    ["3 node(s) didn't match PersistentVolume's node affinity", /zone/],
    ['3 node(s) exceed max volume count', /attach/],
    ['3 node(s) did not have enough free storage', /StorageClass/],
    ['pod has unbound immediate PersistentVolumeClaims', /not for a node/],
    ['persistentvolumeclaim "cache" not found', /claim cache/],
    ['3 cannot allocate all claims', /DRA driver/],
    ['could not find ResourceClaim "ci/gpu"', /device claim/],
    ['pod group is not ready, 4 Pending, 4 minAvailable', /gang/],
    ['queue resource quota insufficient', /queue has no quota/],
    ['something new', /describe pod/],
  ])('%s', (reasons, hint) =>
    check('', [pending(`0/3 nodes are available: ${reasons}`)], 'starting/unschedulable', { hint }),
  );
});

describe('whether a node is coming', () => {
  const refused = (why: string, at = 25) =>
    event('NotTriggerScaleUp', `pod didn't trigger scale-up: ${why}`, at);
  const karpenter = (why: string) => event('FailedScheduling', `Failed to schedule pod, ${why}`);
  const triggered = (at: number) =>
    event('TriggeredScaleUp', 'pod triggered scale-up: [{a 0->1 (max: 2)}]', at);
  const outOfQuota = event(
    'FailedScaleUp',
    'Node scale up in zones z associated with this pod failed: GCE quota exceeded.',
    30,
  );
  it.each([
    [
      'a nomination',
      [event('Nominated', 'Pod should schedule on: nodeclaim/a')],
      /Karpenter.*nodeclaim\/a/,
      /on its way/,
    ],
    [
      'a refusal, then a scale-up',
      [refused('1 max node group size reached', 40), triggered(20)],
      /0->1/,
      /on its way/,
    ],
    [
      'a failure, and not its back-off',
      [triggered(40), outOfQuota, refused('1 in backoff after failed scale-up')],
      /GCE quota/,
      /cloud quota/,
    ],
    ['a back-off', [refused('1 in backoff after failed scale-up')], /backoff/, /try again/],
    [
      'the limit of the cluster',
      [refused('2 max cluster cpu, memory limit reached')],
      /max cluster/,
      /whole cluster/,
    ],
    ['no machine is large enough', [refused('2 Insufficient cpu')], /did not trigger/, /Even a new node/],
    [
      'a refusal with no reason',
      [event('NotTriggerScaleUp', "pod didn't trigger scale-up:")],
      /scale-up\.$/,
      /enough cpu/,
    ],
    [
      "a NodePool's limits",
      [karpenter('all available instance types exceed limits for nodepool (NodePool=a)')],
      /exceed limits/,
      /NodePool's limits/,
    ],
    [
      'long requirements',
      [
        karpenter(
          `incompatible with nodepool "a", daemonset overhead={"cpu":"1"}, no instance type satisfied resources {"cpu":"99"} and requirements ${'a In [b], '.repeat(99)}c Exists (no instance type has enough resources)`,
        ),
      ],
      /nodepool "a", no instance type satisfied resources \{"cpu":"99"\} \(no instance type has enough/,
      /Widen/,
    ],
  ])('%s', (_, events, summary, hint) =>
    check('', [pending(FULL), ...events], 'starting/unschedulable', { summary, hint }),
  );
});

describe('other schedulers', () => {
  const yunikorn = { schedulerName: 'yunikorn' };
  const queued = event('Scheduling', 'ci/runner-0 is queued and waiting for allocation', 50);
  const noRoom = event(
    'Informational',
    "Request 'abc' does not fit in queue 'root.a' (requested x, available y)",
    40,
  );
  it.each<Row>([
    [
      'Fargate does not retry',
      [
        pending(undefined, {}, 200),
        event('FailedScheduling', 'Pod not supported on Fargate: invalid SecurityContext fields: Privileged'),
      ],
      'stuck/unschedulable',
      { summary: /Privileged/, hint: /Fargate/ },
    ],
    [
      "Volcano waits for the gang's other pods",
      [
        pending(),
        event(
          'FailedScheduling',
          'Pod ci/runner-0 can possibly be assigned to a, once minAvailable is satisfied',
        ),
      ],
      'starting/unschedulable',
      { hint: /gang/ },
    ],
    [
      'a missing claim outranks a full node group',
      [
        pending('persistentvolumeclaim "a" not found'),
        event('NotTriggerScaleUp', '1 max node group size reached'),
      ],
      'starting/unschedulable',
      { hint: /claim a/ },
    ],
    ['a short time in a queue is an ordinary start', [pending(undefined, yunikorn), queued], 'starting'],
    [
      'a full queue',
      [pending(undefined, yunikorn), queued, noRoom],
      'starting/unschedulable',
      { summary: /its request does not fit in queue 'root.a'/ },
    ],
    [
      'a queue that has room again',
      [
        pending(undefined, yunikorn),
        noRoom,
        event('Informational', "Request 'abc' has become schedulable in queue 'root.a'"),
      ],
      'starting',
    ],
    [
      'a scheduler that says nothing',
      [pending(undefined, { schedulerName: 'typo' }, 700)],
      'stuck/unschedulable',
      { hint: /named typo/ },
    ],
    [
      'a gang that timed out',
      [pod({ phase: 'Failed', status: { reason: 'ResourceReservationTimeout', containerStatuses: [] } })],
      'failed/unschedulable',
    ],
    [
      'a claim that cannot be made',
      [
        pending('waiting for ephemeral volume controller'),
        event('FailedBinding', 'ephemeral volume work: exceeded quota: disk'),
      ],
      'starting/unschedulable',
      { summary: /exceeded quota/ },
    ],
    [
      'a pod that has a node by now',
      [pod({ age: 60, state: waiting('ContainerCreating') }), event('FailedScheduling', FULL)],
      'starting',
    ],
  ])('%s', check);
});
