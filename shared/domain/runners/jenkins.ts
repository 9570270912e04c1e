/** The agent idles while builds run in any of its containers, and Jenkins deletes the pod after every build. */

import type { PodSnapshot } from '../snapshots/types.ts';
import type { Runner } from './runner.ts';
import { keptAWhile, saysNothing } from './runner.ts';

/** A build is named only by its path: `job/team/job/app/42/`. */
function identify({ annotations }: PodSnapshot) {
  const [, folders, build] = annotations?.runUrl?.match(/^job\/(.+)\/(\d+)\/?$/) ?? [];
  const project = folders?.replaceAll('/job/', '/');
  return project ? { name: `${project} #${build}`, project } : {};
}

export const jenkins: Runner = {
  title: 'Jenkins',
  selectors: ['jenkins=slave', 'jenkins/label'],
  containers: ['jnlp'],
  job: { name: ['{annotations.runUrl}'], url: ['{annotations.buildUrl}'] },
  jobPage: /^.*\/job\/[^/]+\/\d+(?=\/|$)/,
  identify,
  hidesResult: () => true,
  readDelete: saysNothing,
  limits: {
    memory: (container) =>
      `resourceLimitMemory of the containerTemplate ${container}, or its resources.limits.memory`,
    storage: 'resourceLimitEphemeralStorage of its containerTemplate',
    time: "the podTemplate's activeDeadlineSeconds",
  },
  minRetention: keptAWhile('Jenkins reports the failure from the pod'),
};
