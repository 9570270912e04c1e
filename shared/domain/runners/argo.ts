import type { Runner } from './runner.ts';

const COMPLETED = 'workflows.argoproj.io/completed';

/** The main container's exit code is the step's result. Argo ends a step by a signal, and not by a delete. */
export const argo: Runner = {
  title: 'Argo',
  selectors: ['workflows.argoproj.io/workflow'],
  containers: ['main'],
  job: { name: ['{labels.workflows.argoproj.io/workflow}'], project: ['{namespace}'] },
  exitCodes: {
    143: {
      work: 'ended',
      summary: 'Argo stops a daemon step so, and the steps of a workflow that is stopped.',
      hint: "The workflow's own status says which it was.",
    },
  },
  limits: { time: "the template's activeDeadlineSeconds" },
  awaiting: ({ labels }) =>
    labels[COMPLETED] === 'true' ? undefined : `Argo has not labelled it ${COMPLETED}=true`,
};
