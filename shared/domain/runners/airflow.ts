/** A pod is either a worker of the KubernetesExecutor, or the task of a KubernetesPodOperator. */

import type { PodSnapshot } from '../snapshots/types.ts';
import type { Runner } from './runner.ts';
import { keptAWhile } from './runner.ts';

const isWorker = ({ labels }: PodSnapshot) => labels.kubernetes_executor === 'True';

export const airflow: Runner = {
  title: 'Airflow',
  selectors: ['kubernetes_executor=True', 'kubernetes_pod_operator=True'],
  containers: ['base'],
  job: { name: ['{labels.task_id}'], project: ['{labels.dag_id}'] },
  // A worker writes the task's result to the database, and exits 0 either way.
  hidesResult: isWorker,
  // The operator deletes the pod of a task that is killed, with no mark. The executor labels the one that it takes back.
  readDelete(removal) {
    if (!isWorker(removal.pod)) return undefined;
    return 'airflow_pod_revoked' in removal.pod.labels
      ? { work: 'cancelled', summary: 'Airflow took its task back, and deleted it.' }
      : { work: 'interrupted' };
  },
  limits: { memory: () => "the memory limit in the task's container_resources or pod_override" },
  awaiting(pod) {
    const label = isWorker(pod) ? 'airflow_executor_done' : 'already_checked';
    return /^(?!false$)./i.test(pod.labels[label] ?? '') ? undefined : `Airflow has not labelled it ${label}`;
  },
  // By default the executor neither deletes nor labels a worker that failed.
  holdInstead: (pod) =>
    isWorker(pod) && pod.phase === 'Failed'
      ? keptAWhile('the Airflow executor has to see that it failed')
      : undefined,
};
