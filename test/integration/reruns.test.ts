import { expect, test } from 'vitest';
import { checkCi } from '../../cli/commands/doctor/ci.ts';
import { configFrom } from '../../shared/config/load.ts';
import { startGitHub, startGitLab, TOKEN } from '../support/ci-systems.ts';
import { runCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { serveLogs } from '../support/kubelet-logs.ts';
import { startReceiver } from '../support/receiver.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const system = (type, url, more = {}) => ({
  name: 'git',
  type,
  url,
  token: TOKEN,
  projects: ['payments/**'],
  rerun: { mode: 'on', jobs: ['*', '!deploy*'] },
  ...more,
});
const evicted = () => status.disrupted(status.failed({ code: 143 }), 'EvictionByEvictionAPI');

/** The tests' clock runs ahead of the cluster's, so timeouts on pods are kept out of the way. */
async function setUp(type, { backend = 'embedded', settings = {}, ci = () => ({}) } = {}) {
  const [world, git] = await Promise.all([
    newWorld(backend),
    type === 'gitlab' ? startGitLab() : startGitHub(),
  ]);
  const { kubelet, clock } = world;
  const config = {
    pool: { logTail: 0, work: 'pod', job: { url: '{annotations.job}' } },
    ci: [system(type, git.api ?? git.url, ci(git))],
    ...settings,
  };
  const start = () => world.start(config);
  const service = await start();
  const pod = (name, job, state = evicted(), labels = {}) =>
    kubelet.create(name, state, { metadata: { labels, annotations: { job: job.web_url ?? job.html_url } } });
  const decisions = async ({ api } = service) =>
    Object.fromEntries(
      (await api('GET /v1/reruns?limit=1000')).body.reruns.map(({ pod, decision }) => [pod.name, decision]),
    );
  const lost = async (name, more = {}, state = evicted()) => {
    const job = git.add(name, `${kubelet.namespace}/${name}`, { status: 'failed', ...more });
    await pod(name, job, state);
    return job;
  };
  return { ...world, git, service, start, pod, lost, decisions, soon: (read) => clock.poll(read, 500) };
}

withCluster('GitLab', () => {
  test('only what the platform killed comes back, and its owner is told', async () => {
    const receiver = await startReceiver();
    const alerts = [
      { name: 'pods', type: 'webhook', per: 'pod', url: receiver.url },
      { name: 'incidents', type: 'webhook', groupWait: '1s', url: receiver.url },
    ];
    const { git, service, pod, lost, decisions, soon, kubelet } = await setUp('gitlab', {
      settings: { alerts },
    });
    const test = await lost('test', { status: 'running' });
    await soon(() => receiver.ofType('incident.opened')).toHaveLength(1);
    await soon(() => git.comments).toMatchObject([{ on: '!2', body: expect.stringContaining('evicted') }]);
    test.status = 'failed';
    await soon(decisions).toEqual({ test: 'rerun' });
    const url = git.jobs[1].web_url;
    await soon(() => receiver.ofType('job.rerun')).toMatchObject([
      { data: { name: 'test', action: expect.stringContaining(url) } },
    ]);
    await soon(() => receiver.ofType('incident.updated').at(-1)?.data.action).toContain(url);

    await lost('deploy');
    await lost('cancelled', { status: 'canceled' });
    await lost('passed', { status: 'success' });
    await lost('oom', {}, status.failed({ code: 137, reason: 'OOMKilled' }));
    git.newer.push({ id: 99, ref: 'branch-3', sha: 'new' });
    await lost('old', { pipeline: { id: 3 } });
    await pod('impostor', git.add('victim', `elsewhere/impostor`, { status: 'failed' }));
    await pod('foreign', { web_url: 'https://git.example.com/other/api/-/jobs/1' });

    const skipped = Object.fromEntries(
      ['deploy', 'oom', 'old', 'impostor', 'cancelled', 'passed'].map((name) => [name, 'skipped']),
    );
    await soon(decisions).toEqual({ test: 'rerun', ...skipped });
    await service.sees('passed', { work: 'succeeded', cause: { kind: 'evicted' }, retryable: false });
    await service.sees('cancelled', { work: 'cancelled', retryable: false });
    await soon(() => git.comments.map(({ on, body }) => [on, body.match(/^- `\w+/gm).join()])).toEqual([
      ['!2', '- `test,- `deploy,- `oom'],
      ['c3', '- `old'],
    ]);
    expect(git.retried()).toEqual([test.id]);
    expect(git.comments[0].body).toContain(url);
    expect(JSON.stringify(git.comments)).not.toMatch(new RegExp(`${kubelet.node}|${kubelet.namespace}`));
    expect(git.requests.join()).not.toContain('other');
    expect((await service.api('GET /v1/report?by=pool')).body.rows).toMatchObject([{ reruns: 1 }]);
    for (const args of [['reruns'], ['explain', `${kubelet.namespace}/test`]])
      expect((await runCli([...args, '--url', service.url])).stdout).toContain(url);
    expect(service.lines.join()).not.toContain(TOKEN);
  });

  test('a plain delete is settled by the log if it can be, and otherwise by asking', async () => {
    const settings = { pool: { preset: 'gitlab', logTail: 0, job: { url: '{annotations.job}' } } };
    const { git, service, pod, kubelet, plane, soon, decisions } = await setUp('gitlab', { settings });
    await serveLogs(plane, kubelet.node, ({ pod }) =>
      pod === 'marked' ? '{"command_exit_code": 0, "script": "/s/step_script"}\n' : '',
    );
    const ends = {
      marked: [{ status: 'success' }, 'succeeded'],
      passed: [{ status: 'success' }, 'succeeded'],
      failed: [{ status: 'failed', failure_reason: 'script_failure' }, 'failed'],
      lost: [{ status: 'failed', failure_reason: 'runner_system_failure' }, 'interrupted'],
    };
    for (const [name, [end, work]] of Object.entries(ends)) {
      const job = git.add(name, `${kubelet.namespace}/${name}`);
      await pod(name, job, status.ready());
      await service.sees(name, 'ready');
      await kubelet.delete(name, 30);
      if (name !== 'marked') await expect.poll(() => git.requests.join()).toContain(`/jobs/${job.id}/trace`);
      Object.assign(job, end);
      await soon(() => service.pod(name)).toMatchObject({ work });
    }

    await soon(decisions).toEqual({ lost: 'waiting' });
    await kubelet.set('lost', status.failed({ code: 143 }));
    await soon(decisions).toEqual({ lost: 'rerun' });
    expect(git.requests.filter((line) => /jobs\/1\b/.test(line))).toEqual([]);
    expect(git.comments.map(({ body }) => body.match(/^- `\w+/gm))).toEqual([['- `lost']]);
  });

  test.each(BACKENDS)(
    'on %s, lost answers, repeated messages and a restart lead to one re-run and one comment',
    async (backend) => {
      const { git, service, start, lost, decisions, soon } = await setUp('gitlab', { backend });
      git.intercept = (line) => line.startsWith('POST') && 'lose';
      const job = await lost('test');
      await expect.poll(git.retried).toEqual([job.id]);
      await service.stop();
      const replicas = await times(backend === 'embedded' ? 1 : 2, start);
      const [{ deps }] = replicas;
      const { ci } = await deps.store.pods.get((await replicas[0].pod('test')).uid);
      const repeat = { type: 'pipeline', id: deps.store.reruns.pipelineOf(ci.entry) };

      await soon(async () => {
        await Promise.all(replicas.map((each) => each.deps.queues.ci.send([repeat, repeat])));
        return (await deps.store.pipelines.get(repeat.id)).comment;
      }).toBeDefined();

      expect(await decisions(replicas[0])).toEqual({ test: 'rerun' });
      expect([git.retried(), git.comments.length]).toEqual([[job.id], 1]);
    },
  );

  test('an outage is sat out and shown, and a pause holds a re-run back', async () => {
    const receiver = await startReceiver();
    const alerts = [{ name: 'ops', type: 'webhook', url: receiver.url }];
    const { git, service, lost, decisions, clock } = await setUp('gitlab', { settings: { alerts } });
    const error = async () => (await service.api('GET /v1/status')).body.ci.systems[0].error;
    git.intercept = () => [503, {}];
    await service.api('PUT /v1/reruns/pause');
    await lost('test');

    await clock
      .poll(() => receiver.events.map(({ data }) => data.cause.reason), 5000)
      .toContain('CiUnavailable');
    expect(await error()).toBe('HTTP 503');
    expect(await service.deps.metrics.toPrometheus()).toMatch(/ci_failing\{system="git"\} 1/);
    git.intercept = () => undefined;
    await clock.poll(() => git.comments[0]?.body, 5000).toContain('paused');
    await expect.poll(error).toBeNull();
    expect(git.retried()).toEqual([]);
    await service.api('DELETE /v1/reruns/pause');
    await clock.poll(decisions, 5000).toEqual({ test: 'rerun' });
  });
});

withCluster('GitHub', () => {
  test('an App waits for the run, keeps to a rate limit, and asks once for all its jobs', async () => {
    const { git, pod, decisions, soon, clock } = await setUp('github', {
      ci: ({ app }) => ({ token: undefined, app }),
    });
    for (let i = 0; i < 25; i++) git.end(git.add(`lint-${i}`, `other-${i}`), 'success');
    const [a, b, slow, single, old] = [
      git.add('a', 'a'),
      git.add('b', 'b'),
      git.add('slow', 'slow'),
      git.add('single', 'single', 3),
      git.add('old', 'old', 4),
    ];
    git.newer.push({ id: 99, head_branch: 'branch-4', head_sha: 'new' });
    for (const job of [a, b, single, old]) await pod(job.name, job);
    await soon(() => git.comments.map(({ on }) => on).sort()).toEqual(['2', '4', 'c3']);
    git.end(a, 'cancelled');
    for (const job of [b, single, old]) git.end(job, 'failure');
    await soon(decisions).toEqual({ a: 'waiting', b: 'waiting', single: 'rerun', old: 'skipped' });

    const asked = [];
    git.intercept = (line) => {
      if (line.endsWith('rerun-failed-jobs'))
        return asked.push(clock.now()) === 1 ? [403, {}, { 'retry-after': '20' }] : 'lose';
    };
    git.end(slow, 'success');
    await soon(decisions).toMatchObject({ a: 'rerun', b: 'rerun' });

    expect(git.reruns).toEqual([['single'], ['a', 'b']]);
    expect(asked[1] - asked[0]).toBeGreaterThanOrEqual(20_000);
    await soon(() => git.comments.filter(({ body }) => body.includes('ran it again'))).toHaveLength(2);
  });
});

test('doctor names what a token lacks', async () => {
  const [gitlab, github] = await Promise.all([startGitLab(), startGitHub()]);
  const check = async (type, url, more) => {
    const ci = [system(type, url, { projects: ['payments/api'], ...more })];
    const { status, detail } = await checkCi(configFrom({ pools: { p: { namespace: 'ci' } }, ci }).ci[0]);
    return `${status} ${detail}`;
  };
  const asApp = { token: undefined, app: github.app };

  expect(await check('gitlab', gitlab.url)).toMatch(/^ok/);
  expect(await check('gitlab', gitlab.url, { token: 'wrong' })).toMatch(/^fail.*401/);
  expect(await check('github', github.api, asApp)).toMatch(/^ok/);
  expect(await check('github', github.api, { ...asApp, app: { id: 7, privateKey: 'x' } })).toMatch(
    /^fail.*privateKey/,
  );
  expect(await check('github', github.api)).toMatch(/^fail.*scope repo/);
  gitlab.scopes = ['read_api'];
  github.permissions.actions = 'read';
  expect(await check('gitlab', gitlab.url)).toMatch(/^fail.*scope api/);
  expect(await check('github', github.api, { ...asApp, name: 'afresh' })).toMatch(/^fail.*actions: write/);
  github.intercept = () => [302, {}, { location: `${gitlab.url}/elsewhere` }];
  expect(await check('github', github.api)).toMatch(/^fail.*redirect/);
  expect(gitlab.requests).not.toContain('GET /elsewhere');
});
