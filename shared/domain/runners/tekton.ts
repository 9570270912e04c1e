import type { Runner } from './runner.ts';
import { saysNothing } from './runner.ts';

/** Steps run in turn, each in a container. A finished pod stays; a cancel or a timeout deletes the running one, with no mark. */
export const tekton: Runner = {
  title: 'Tekton',
  selectors: ['tekton.dev/taskRun'],
  containers: ['step-*'],
  job: { name: ['{labels.tekton.dev/taskRun}'], project: ['{labels.tekton.dev/pipeline}'] },
  readDelete: saysNothing,
  limits: {
    memory: () => 'computeResources.limits.memory of the step or the TaskRun',
    time: "the TaskRun's timeout",
  },
  minRetention: { ms: 'never', because: 'Tekton makes a missing pod again and reruns its steps' },
};
