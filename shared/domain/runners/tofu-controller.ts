import { SECOND } from '../../lib/time.ts';
import type { Runner } from './runner.ts';

/** The runner is a gRPC server, so Terraform's result never reaches the pod. */
export const tofuController: Runner = {
  title: 'tofu-controller',
  selectors: ['app.kubernetes.io/name=tf-runner'],
  containers: ['tf-runner'],
  job: { name: ['{owner}', '{name}'], project: ['{labels.infra.contrib.fluxcd.io/terraform}'] },
  port: 30000,
  hidesResult: () => true,
  // After every reconcile the controller deletes it with one second of grace, where the pod's own is 30.
  readDelete: ({ graceMs }) =>
    graceMs === SECOND
      ? { work: 'ended', summary: 'Its run ended, and tofu-controller then deleted it.' }
      : undefined,
  limits: { memory: () => "resources.limits.memory in the Terraform's runnerPodTemplate" },
  reapAtOnce: true,
};
