import type { Runner } from './runner.ts';
import { keptAWhile, saysNothing } from './runner.ts';

/** Jobs run inside a container that only idles, and the cluster is torn down whatever their result. */
export const skypilot: Runner = {
  title: 'SkyPilot',
  selectors: ['parent=skypilot', 'skypilot-cluster-name', 'skypilot-cluster'],
  containers: ['ray-node'],
  job: {
    name: [
      '{annotations.skypilot-managed-job-name}',
      '{labels.skypilot-cluster-name}',
      '{labels.skypilot-cluster}',
    ],
    user: ['{annotations.skypilot-user}', '{labels.skypilot-user}'],
  },
  hidesResult: () => true,
  readDelete: saysNothing,
  limits: { memory: () => "the task's resources.memory" },
  minRetention: keptAWhile('SkyPilot reads the cause from the pod'),
};
