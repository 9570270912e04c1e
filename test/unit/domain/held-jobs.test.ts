import { expect, test } from 'vitest';
import { planMarks } from '../../../shared/domain/leases/marks.ts';
import { toolPod } from '../../support/tool-pods.ts';

test.each([
  ['InstanceUnhealthy', true],
  ['TerminatingOnInterruption', true],
  ['ScheduledEvent', true],
  ['ASGLifecycle', true],
  ['SpotInterrupted', false],
  ['SpotInterruption', false],
  ['CapacityReservationInstanceInterrupted', false],
  ['InstanceStopping', false],
  ['Shutdown', false],
])('after the notice %s a pod takes no new work, and that its job holds a drain is %s', (reason, holds) => {
  const { pod } = toolPod({
    preset: 'job',
    labels: { 'batch.kubernetes.io/job-name': 'train' },
    containers: ['train'],
    pool: { holdDrains: '10m' },
  }).is();
  const { config, now } = pod;
  const events = [{ id: reason, reason, message: '', firstAt: now, at: now }];
  pod.node = { name: 'worker', changes: [], boots: [], events };
  const { facts, verdict } = pod.update({}).record;
  const { patch } = planMarks(facts, verdict, {
    config,
    installation: 'test',
    node: { facts: pod.node },
    now,
  });
  expect([verdict.selectable, patch?.labels !== undefined]).toEqual([false, holds]);
});
