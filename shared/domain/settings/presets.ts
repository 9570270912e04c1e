import type { JobIdentity } from '../../contract.ts';
import { MINUTE } from '../../lib/time.ts';
import type { PodSnapshot } from '../facts/types.ts';
import { matches, parseSelector } from './selector.ts';
import type { Delay } from './types.ts';

export interface Retention {
  ms: Delay;
  because: string;
}

/** What podvigil knows of each kind of runner. A pod is of a kind when its labels say so, whatever its pool. */
export interface Preset {
  /** A pod of this kind matches one of these. */
  selectors: string[];
  /** Names of the main container. A trailing `*` makes every container with that prefix part of the work. */
  containers: string[];
  port?: number;
  /** Templates for whose job a pod is. The first that the pod can fill counts. */
  job?: { [Field in keyof JobIdentity]?: string[] };
  /** Its owner replaces a dead pod and reads nothing from it. */
  reapAtOnce?: true;
  /** Its owner reads the dead pod, so it stays this long, unless a pool of this very preset sets the delay. */
  minRetention?: Retention;
  /** What its owner has yet to do. No setting overrides this. */
  awaiting?(pod: PodSnapshot): string | undefined;
  /** For a pod of which its owner never will: it stays this long instead. No setting overrides this either. */
  holdInstead?(pod: PodSnapshot): Retention | undefined;
}

const later = (because: string) => ({ ms: 10 * MINUTE, because });

const presets = {
  buildx: { selectors: [], containers: ['buildkitd'], port: 1234, reapAtOnce: true },
  'tofu-controller': {
    selectors: ['app.kubernetes.io/name=tf-runner'],
    containers: ['tf-runner'],
    job: { name: ['{owner}', '{name}'], project: ['{labels.infra.contrib.fluxcd.io/terraform}'] },
    port: 30000,
    reapAtOnce: true,
  },
  skypilot: {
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
    minRetention: later('SkyPilot reads the cause from the pod'),
  },
  gitlab: {
    selectors: ['job.runner.gitlab.com/pod'],
    containers: ['build'],
    job: {
      name: ['{annotations.job.runner.gitlab.com/name}', '{annotations.job.runner.gitlab.com/id}'],
      url: ['{annotations.job.runner.gitlab.com/url}'],
      project: [
        '{labels.project.runner.gitlab.com/namespace}/{labels.project.runner.gitlab.com/name}',
        '{labels.project.runner.gitlab.com/name}',
      ],
    },
    minRetention: later('GitLab Runner reports the error from the pod'),
  },
  arc: {
    selectors: ['actions-ephemeral-runner=True'],
    containers: ['runner'],
    minRetention: later('ARC reads the exit code from the pod'),
  },
  jenkins: {
    selectors: ['jenkins=slave', 'jenkins/label'],
    containers: ['jnlp'],
    job: { name: ['{annotations.runUrl}'], url: ['{annotations.buildUrl}'] },
    minRetention: later('Jenkins reports the failure from the pod'),
  },
  buildkite: {
    selectors: ['buildkite.com/job-uuid'],
    containers: ['container-0'],
    job: {
      name: ['{annotations.buildkite.com/step-key}', '{labels.buildkite.com/job-uuid}'],
      url: ['{annotations.buildkite.com/job-url}', '{annotations.buildkite.com/build-url}'],
      project: ['{annotations.buildkite.com/pipeline-slug}'],
    },
    minRetention: later('Buildkite reports the failure from the pod'),
  },
  tekton: {
    selectors: ['tekton.dev/taskRun'],
    containers: ['step-*'],
    job: { name: ['{labels.tekton.dev/taskRun}'], project: ['{labels.tekton.dev/pipeline}'] },
    minRetention: { ms: 'never', because: 'Tekton makes a missing pod again and reruns its steps' },
  },
  argo: {
    selectors: ['workflows.argoproj.io/workflow'],
    containers: ['main'],
    job: { name: ['{labels.workflows.argoproj.io/workflow}'], project: ['{namespace}'] },
    awaiting: ({ labels }) =>
      labels['workflows.argoproj.io/completed'] === 'true'
        ? undefined
        : 'Argo has not labelled it workflows.argoproj.io/completed=true',
  },
  airflow: {
    selectors: ['kubernetes_executor=True', 'kubernetes_pod_operator=True'],
    containers: ['base'],
    job: { name: ['{labels.task_id}'], project: ['{labels.dag_id}'] },
    awaiting: ({ labels }) => {
      const label = labels.kubernetes_executor === 'True' ? 'airflow_executor_done' : 'already_checked';
      return /^(?!false$)./i.test(labels[label] ?? '') ? undefined : `Airflow has not labelled it ${label}`;
    },
    // By default the executor neither deletes nor labels a worker that failed.
    holdInstead: ({ labels, phase }) =>
      labels.kubernetes_executor === 'True' && phase === 'Failed'
        ? later('the Airflow executor has to see that it failed')
        : undefined,
  },
  spark: {
    selectors: ['spark-role in (driver,executor)'],
    containers: ['spark-kubernetes-driver', 'spark-kubernetes-executor'],
    job: {
      name: ['{labels.spark-app-name}', '{annotations.spark-app-name}', '{labels.spark-app-selector}'],
      project: ['{labels.spark-app-name}', '{annotations.spark-app-name}'],
    },
  },
  'spark-driver': {
    selectors: ['spark-role=driver'],
    containers: ['spark-kubernetes-driver'],
    minRetention: { ms: 'never', because: 'a Spark driver holds the result and owns its executors' },
  },
  'spark-executor': {
    selectors: ['spark-role=executor'],
    containers: ['spark-kubernetes-executor'],
    minRetention: later('the Spark driver reads the exit code from the pod'),
  },
  job: { selectors: ['batch.kubernetes.io/job-name'], containers: [] },
} satisfies Record<string, Preset>;

export type PresetName = keyof typeof presets;
export const PRESETS: Record<PresetName, Preset> = presets;
export const PRESET_NAMES = Object.keys(presets) as PresetName[];

const parsed = PRESET_NAMES.map((name) => ({ name, selectors: PRESETS[name].selectors.map(parseSelector) }));

export const PRESET_SELECTORS = parsed.flatMap(({ selectors }) => selectors);

export const kindsOf = (labels: Record<string, string>): PresetName[] =>
  parsed
    .filter(({ selectors }) => selectors.some((selector) => matches(selector, labels)))
    .map(({ name }) => name);
