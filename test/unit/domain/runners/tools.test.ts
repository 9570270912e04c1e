import { describe, expect, test } from 'vitest';
import { planMarks } from '../../../../shared/domain/leases/marks.ts';
import { PRESET_NAMES } from '../../../../shared/domain/runners/all.ts';
import { exited, toolPod } from '../../../support/tool-pods.ts';

/** Each tool's pod, and its work after exit code 0 and after a plain delete. */
const TOOLS = [
  ['gitlab', { 'job.runner.gitlab.com/pod': 'x' }, 'build', 'succeeded', 'unknown'],
  ['arc', { 'runner-pod': 'runner-1' }, 'job', 'ended', 'unknown'],
  ['jenkins', { jenkins: 'slave' }, 'jnlp', 'ended', 'unknown'],
  ['buildkite', { 'buildkite.com/job-uuid': 'x' }, 'tests', 'succeeded', 'interrupted'],
  ['argo', { 'workflows.argoproj.io/workflow': 'w' }, 'main', 'succeeded', 'interrupted'],
  ['tekton', { 'tekton.dev/taskRun': 't' }, 'step-build', 'succeeded', 'unknown'],
  ['airflow', { kubernetes_executor: 'True' }, 'base', 'ended', 'interrupted'],
  ['airflow', { kubernetes_pod_operator: 'True' }, 'base', 'succeeded', 'unknown'],
  ['spark', { 'spark-role': 'driver' }, 'spark-kubernetes-driver', 'succeeded', 'unknown'],
  ['spark-driver', { 'spark-role': 'driver' }, 'spark-kubernetes-driver', 'succeeded', 'unknown'],
  ['spark-executor', { 'spark-role': 'executor' }, 'spark-kubernetes-executor', 'ended', 'unknown'],
  ['skypilot', { parent: 'skypilot' }, 'ray-node', 'ended', 'unknown'],
  ['tofu-controller', { 'app.kubernetes.io/name': 'tf-runner' }, 'tf-runner', 'ended', 'unknown'],
  ['job', { 'batch.kubernetes.io/job-name': 'train' }, 'train', 'succeeded', 'interrupted'],
];
const podOf = (name, more = {}) => {
  const [preset, labels, main] = TOOLS.find(([preset]) => preset === name);
  return toolPod({ preset, labels, containers: [main], ...more });
};
const isBusy = ({ pod: { record, config, now } }) =>
  planMarks(record.facts, record.verdict, { config, installation: 'test', now }).patch?.labels !== undefined;

test('every preset that runs jobs is here', () =>
  expect(new Set([...TOOLS.map(([preset]) => preset), 'buildx'])).toEqual(new Set(PRESET_NAMES)));

describe.each(TOOLS)('%s with %j', (preset, labels, main, afterExit, afterDelete) => {
  const pod = () => toolPod({ preset, labels, containers: [main], pool: { holdDrains: '10m' } });
  const workOf = ({ verdict }) => [verdict.work, verdict.retryable];

  test('holds a drain only while its job runs', () => {
    const tool = pod().is({ [main]: { waiting: { reason: 'ContainerCreating' } } });
    expect([tool.verdict.work, isBusy(tool)]).toEqual(['waiting', false]);
    expect([pod().is().verdict.work, isBusy(pod().is())]).toEqual(['running', true]);
    expect(
      isBusy(
        pod()
          .is()
          .is({ [main]: exited(1) }, 'Failed'),
      ),
    ).toBe(false);
  });

  test('ends as its tool means it', () => {
    expect(
      workOf(
        pod()
          .is()
          .is({ [main]: exited(0) }, 'Succeeded'),
      ),
    ).toEqual([afterExit, false]);
    expect(
      workOf(
        pod()
          .is()
          .is({ [main]: exited(1) }, 'Failed'),
      ),
    ).toEqual(['failed', false]);
    expect(workOf(pod().is().deleted())).toEqual([afterDelete, afterDelete === 'interrupted']);
    expect(workOf(pod().is().evicted())).toEqual(['interrupted', true]);
  });

  test('keeps the cause for which its tool gave up', () => {
    const { verdict } = pod()
      .is({ [main]: { waiting: { reason: 'ErrImagePull', message: 'i/o timeout' } } })
      .deleted();
    expect([verdict.work, verdict.cause.kind]).toEqual(['not-started', 'image-pull']);
  });
});

test('an ARC runner has work only once it has a job', () => {
  const runner = () =>
    toolPod({ preset: 'arc', labels: { 'actions-ephemeral-runner': 'True' }, containers: ['runner'] }).is();
  const busy = () => runner().knows({ fromOwners: { job: { name: 'test' } } });
  expect(
    [
      runner(),
      runner().evicted(),
      busy(),
      busy().evicted(),
      busy().is({ runner: exited(0) }, 'Succeeded'),
    ].map(({ verdict }) => verdict.work),
  ).toEqual(['none', 'none', 'running', 'interrupted', 'ended']);
});

test("a tool's own grace period tells its clean-up", () => {
  expect(podOf('arc').is().deleted({ grace: 0 }).verdict.work).toBe('ended');
  expect(podOf('tofu-controller').is().deleted({ grace: 1 }).verdict.work).toBe('ended');
});

test("every container of a Buildkite job but the controller's does its work", () => {
  const job = () =>
    podOf('buildkite', { containers: ['container-0', 'tests', 'agent', 'checkout'] })
      .is()
      .is({ checkout: exited(0), 'container-0': exited(0) });
  expect(job().verdict).toMatchObject({ work: 'running', stopped: false });
  expect(job().is({ tests: exited(137, { reason: 'OOMKilled' }) }).verdict).toMatchObject({
    work: 'failed',
    cause: { kind: 'oom-killed', container: 'tests' },
  });
  expect(
    job()
      .is({ agent: exited(0, { since: 60_000 }) })
      .deleted().verdict.work,
  ).toBe('ended');
});

test('Jenkins deletes the pod when any container ends, and that stays the cause', () => {
  const build = podOf('jenkins', { containers: ['jnlp', 'maven'] })
    .is()
    .is({ maven: exited(137, { reason: 'OOMKilled', since: 20_000 }) });
  expect(build.deleted().verdict).toMatchObject({
    work: 'failed',
    retryable: false,
    cause: { kind: 'oom-killed', container: 'maven' },
  });
});

test('documented exit codes are read', () => {
  expect(
    podOf('argo')
      .is()
      .is({ main: exited(143) }, 'Failed').verdict.work,
  ).toBe('ended');
  const executor = podOf('spark-executor')
    .is()
    .is({ 'spark-kubernetes-executor': exited(52) }, 'Failed');
  expect(executor.verdict.hint).toContain('spark.executor.memory');
});
