import { describe } from 'vitest';
import { testCases } from '../support/pipeline-cases.ts';

/** Each way in which facts reach a verdict: from the pod, its Events, its node, its owners, and time. The soak suite runs all. */
const SAMPLE = [
  'oom-killed',
  'liveness-kill-restart',
  'delete-force',
  'label-removed',
  'statefulset-recreate',
  'unschedulable',
  'node-lost',
  'node-deleted',
  'node-reboot',
  'job-gang-member-failed',
  'job-quota-no-pod',
  'real-kueue-job-preempted',
  'airflow-vanished-after-preemption',
  'aks-spot-preempt-scheduled',
  'arc-work-volume-not-provisioned',
  'volcano-silent-pod',
  'gke-xid-node-condition',
  'jobset-restart-deletes-healthy-job',
  'kueue-job-untolerated-flavor-taint',
];

describe('a sample of the cases, through the whole pipeline', () =>
  testCases('embedded', (name) => SAMPLE.includes(name)));
