import { expect, test } from 'vitest';
import { configFrom } from '../../../shared/config/load.ts';
import { mergePod, noFacts } from '../../../shared/domain/facts/merge-pod.ts';
import { observePod } from '../../../shared/domain/facts/observe.ts';
import { PRESET_SELECTORS } from '../../../shared/domain/runners/all.ts';
import { judgeInPool } from '../../../shared/domain/verdict/judge-in-pool.ts';
import { ago, NOW, pod } from '../../support/objects.ts';

function judged(options, settings = {}) {
  const config = configFrom({ pools: { p: { namespace: 'ci', ...settings } } });
  const at = Date.parse(NOW);
  const seen = observePod(pod(options), { epoch: 0, rv: '1', at }, config.pools);
  return {
    sent: JSON.stringify(seen),
    ...judgeInPool(config, mergePod(noFacts(seen.ref), seen), undefined, at).verdict,
  };
}
const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, uid: 'o' }] });
const none = { name: null, url: null, project: null, user: null };
const link = 'https://ci.example.com/jobs/812';

test.each([
  [
    'GitLab',
    {
      labels: {
        'job.runner.gitlab.com/pod': 'x',
        'project.runner.gitlab.com/namespace': 'ml',
        'project.runner.gitlab.com/name': 'llama',
      },
      annotations: { 'job.runner.gitlab.com/name': 'test', 'job.runner.gitlab.com/url': link },
    },
    { name: 'test', url: link, project: 'ml/llama' },
  ],
  [
    'Jenkins',
    { labels: { jenkins: 'slave' }, annotations: { runUrl: 'job/ml/job/llama/42/', buildUrl: link } },
    { name: 'ml/llama #42', url: link, project: 'ml/llama' },
  ],
  [
    'Buildkite',
    {
      ...ownedBy('Job', 'buildkite-1'),
      labels: { 'buildkite.com/job-uuid': '1' },
      annotations: {
        'buildkite.com/step-key': 'test',
        'buildkite.com/job-url': link,
        'buildkite.com/pipeline-slug': 'llama',
      },
    },
    { name: 'test', url: link, project: 'llama' },
  ],
  ['Argo', { labels: { 'workflows.argoproj.io/workflow': 'etl-1' } }, { name: 'etl-1', project: 'ci' }],
  [
    'Airflow',
    { labels: { kubernetes_executor: 'True', dag_id: 'etl', task_id: 'load' } },
    { name: 'load', project: 'etl' },
  ],
  [
    'Tekton',
    { labels: { 'tekton.dev/taskRun': 'run-1', 'tekton.dev/pipeline': 'ci' } },
    { name: 'run-1', project: 'ci' },
  ],
  ['Spark', { labels: { 'spark-role': 'executor', 'spark-app-name': 'pi' } }, { name: 'pi', project: 'pi' }],
  [
    'SkyPilot',
    { labels: { 'skypilot-cluster-name': 'train', 'skypilot-user': 'u1' } },
    { name: 'train', user: 'u1' },
  ],
  [
    'tofu-controller',
    { ...ownedBy('Terraform', 'vpc'), labels: { 'app.kubernetes.io/name': 'tf-runner' } },
    { name: 'vpc' },
  ],
  ['a Job', ownedBy('Job', 'train'), { name: 'train' }],
])('the job of a pod of %s', (_, metadata, job) => {
  expect(judged({ metadata }).job).toEqual({ ...none, ...job });
});

test("a pool's templates come first, and what a pod lacks falls back", () => {
  const settings = {
    team: '{labels.team}',
    job: { url: 'https://ci.example.com/{annotations.id}', user: '{labels.constructor}' },
  };
  const metadata = {
    ...ownedBy('Job', 'train'),
    labels: { team: 'ml' },
    annotations: { id: 'a b/@c?', token: 'hunter2' },
  };
  const verdict = judged({ metadata }, settings);
  expect(verdict).toMatchObject({
    team: 'ml',
    job: { ...none, name: 'train', url: 'https://ci.example.com/a%20b/%40c%3F' },
  });
  expect(verdict.sent).not.toContain('hunter2');
  expect(judged({}, settings)).toMatchObject({ team: 'ci', job: null });
  expect(() => judged({}, { team: '{label.team}' })).toThrow('cannot fill {label.team}');
});

test.each([
  'javascript:alert(1)',
  'https://user:hunter2@ci.example.com/',
  '//ci.example.com',
  `${link}${'0'.repeat(2000)}`,
])('there is no link to %.40s', (url) => {
  const verdict = judged(
    { metadata: { annotations: { link: url } } },
    { job: { name: 'x', url: '{annotations.link}' } },
  );
  expect(verdict.job.url).toBeNull();
  expect(verdict.sent).not.toContain('hunter2');
});

test('requests add up as the scheduler counts them', () => {
  const asks = (requests, more = {}) => ({ spec: { resources: { requests }, ...more } });
  const verdict = judged({
    spec: {
      resources: { requests: { cpu: '1500m' }, limits: { cpu: 4, memory: '8Gi', 'nvidia.com/gpu': 2 } },
    },
    others: { helper: asks({ cpu: 0.1, memory: '1e6' }) },
    inits: {
      proxy: asks({ cpu: '200m' }, { restartPolicy: 'Always' }),
      fetch: asks({ cpu: '1', memory: '10G' }),
    },
  });
  expect(verdict).toMatchObject({
    requests: { cpu: 1.8, memory: 1e10, gpu: 2 },
    image: 'registry.test/app:1',
    startedAt: ago(3590),
  });
});

test('each selector of a preset begins with a label that its pods must have', () => {
  const operators = new Set(PRESET_SELECTORS.map(([first]) => first.operator));
  expect([...operators].sort()).toEqual(['exists', 'in']);
});
