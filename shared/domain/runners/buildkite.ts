import type { Runner } from './runner.ts';
import { keptAWhile } from './runner.ts';

/** Each job is a batch Job. Its commands run in every container but the controller's own. */
export const buildkite: Runner = {
  title: 'Buildkite',
  selectors: ['buildkite.com/job-uuid'],
  containers: ['!agent,checkout,sidecar-*,istio-proxy,linkerd-proxy'],
  job: {
    name: ['{annotations.buildkite.com/step-key}', '{labels.buildkite.com/job-uuid}'],
    url: ['{annotations.buildkite.com/job-url}', '{annotations.buildkite.com/build-url}'],
    project: ['{annotations.buildkite.com/pipeline-slug}'],
  },
  // The controller then lowers the Job's deadline, to stop what is left.
  endsWith: 'agent',
  exitCodes: {
    27: {
      container: 'agent',
      summary: 'For Buildkite, that means that the agent could not acquire its job.',
      hint: 'The job may have been cancelled, or taken by another agent.',
    },
    28: { container: 'agent', summary: 'For Buildkite, that means that its job is locked.' },
    94: {
      container: 'checkout',
      summary: 'For Buildkite, that means that the lock on the checkout timed out.',
    },
  },
  limits: {
    memory: (container) => `resources.limits.memory of ${container} in the step's podSpecPatch`,
    time: "the controller's job-active-deadline-seconds",
  },
  minRetention: keptAWhile('Buildkite reports the failure from the pod'),
};
