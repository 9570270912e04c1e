import { readFileSync } from 'node:fs';
import { load, loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { faultsOfHolds, machineOf } from '../../../cli/commands/doctor/holds.ts';
import { configFrom } from '../../../shared/config/load.ts';

const node = (name, providerID, labels = {}) =>
  machineOf({ metadata: { name, labels }, spec: { providerID } });
const EKS = node('eks', 'aws:///eu-west-1a/i-1');
const AKS = node('aks', 'azure:///subscriptions/1/vm/0');
const GKE = node('gke', 'gce://project/zone/vm');
const KARPENTER = node('karpenter', 'aws:///eu-west-1a/i-2', { 'karpenter.sh/nodepool': 'spot' });

function faults(settings, nodes, pods = [], timed = []) {
  const { pools } = configFrom({ pools: { p: { namespace: 'ci', ...settings } } });
  const held = pods.map((pod) => ({ pool: 'p', labels: {}, graceMs: 30_000, ...pod }));
  return faultsOfHolds(pools, held, nodes, timed).map(
    ({ detail }) => detail.match(/PodEvictionFailure|AKS by default|UnsatisfiablePDB|Karpenter|leased/)[0],
  );
}

test.each([
  ['14m', [EKS], [{ node: 'eks' }], []],
  ['15m', [EKS], [], ['PodEvictionFailure']],
  ['10m', [EKS], [{ node: 'eks', graceMs: 600_000 }], ['PodEvictionFailure']],
  ['29m', [AKS], [], ['UnsatisfiablePDB']],
  ['30m', [AKS], [], ['AKS by default', 'UnsatisfiablePDB']],
  ['1h', [GKE, node('bare', undefined)], [], []],
  ['1h', [EKS, KARPENTER], [{ node: 'karpenter' }], ['Karpenter']],
  ['1h', [EKS, KARPENTER], [{ node: undefined }], ['PodEvictionFailure', 'Karpenter']],
])('a hold of %s on %j with the pods %j', (holdDrains, nodes, pods, expected) => {
  expect(faults({ holdDrains, work: 'pod' }, nodes, pods)).toEqual(expected);
});

test('a NodePool with a terminationGracePeriod starts the clock', () => {
  expect(faults({ holdDrains: '1h' }, [KARPENTER], [], ['spot'])).toEqual([]);
});

test.each([
  [{}, {}, ['leased']],
  [{ work: 'pod' }, {}, []],
  [{ work: 'leases' }, {}, []],
  [{ maxLeasesPerPod: 4 }, {}, []],
  [{ preset: 'buildx' }, {}, []],
  [{}, { 'podvigil.dev/busy': 'true' }, []],
  [{}, { 'batch.kubernetes.io/job-name': 'train' }, []],
])('whether anything is held in a pool with %j and a pod with %j', (settings, labels, expected) => {
  expect(faults({ holdDrains: '1h', ...settings }, [], [{ labels }])).toEqual(expected);
});

test("the examples' holds end before EKS or AKS gives up", () => {
  const text = (name) => readFileSync(new URL(`../../../examples/${name}`, import.meta.url), 'utf8');
  const { spec } = loadAll(text('buildkit-pool/deployment.yaml')).find(({ kind }) => kind === 'Deployment');
  const { gitlab, github } = load(text('ci-runners.yaml')).pools;
  for (const [{ holdDrains }, seconds] of [
    [gitlab, 30],
    [github, 30],
    [load(text('podvigil.yaml')).pools.builders, 30],
    [
      load(text('buildkit-pool/values.yaml')).config.pools[0],
      spec.template.spec.terminationGracePeriodSeconds,
    ],
  ]) {
    expect(holdDrains).toBeDefined();
    expect(faults({ holdDrains, work: 'pod' }, [EKS, AKS], [{ graceMs: seconds * 1000 }])).toEqual([
      'UnsatisfiablePDB',
    ]);
  }
});
