/** A runner waits idle until GitHub gives it a job. In `kubernetes` container mode the job runs in a second pod. */

import type { Runner } from './runner.ts';
import { keptAWhile } from './runner.ts';

const RUNNER_OF_WORKFLOW_POD = 'runner-pod';
const isWorkflowPod = (labels: Record<string, string>) => RUNNER_OF_WORKFLOW_POD in labels;

export const arc: Runner = {
  title: 'ARC',
  selectors: ['actions-ephemeral-runner=True', RUNNER_OF_WORKFLOW_POD],
  containers: ['runner', 'job'],
  // A runner knows only its job's run.
  jobPage: /^.*\/actions\/runs\/\d+/,
  jobIsOn: ({ labels: { [RUNNER_OF_WORKFLOW_POD]: name } }) =>
    name ? { kind: 'EphemeralRunner', name } : undefined,
  hasJob: ({ newest, fromOwners }) =>
    fromOwners?.job !== undefined || isWorkflowPod(newest?.pod.labels ?? {}),
  isExtra: isWorkflowPod,
  hidesResult: () => true,
  exitCodes: {
    5: {
      summary: 'For a GitHub runner, that means that another runner is connected under its name.',
      hint: 'Give each runner a name of its own.',
    },
    6: {
      summary:
        'For a GitHub runner, that means that its configuration was refreshed, and it is to be restarted.',
    },
    7: {
      summary: 'For a GitHub runner, that means that its version is deprecated.',
      hint: 'Use a newer runner image.',
    },
  },
  // ARC waits for a busy runner. Its hooks delete a workflow pod with no grace after every job.
  readDelete({ pod, graceMs }) {
    if (!isWorkflowPod(pod.labels)) return { work: 'interrupted' };
    return graceMs === 0
      ? { work: 'ended', summary: "Its job ended, and the runner's hook then deleted it." }
      : undefined;
  },
  limits: {
    memory: (container) =>
      container === 'job'
        ? "resources.limits.memory of $job in the runner's hook template"
        : `resources.limits.memory of ${container} in the scale set's template`,
    time: "the job's timeout-minutes",
  },
  minRetention: keptAWhile('ARC reads the exit code from the pod'),
};
