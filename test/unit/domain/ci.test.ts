import { describe, expect, test } from 'vitest';
import { configFrom, parseConfig } from '../../../shared/config/load.ts';
import { commentOn } from '../../../shared/domain/ci/comment.ts';
import { decideReruns, mayRunUntil } from '../../../shared/domain/ci/decide.ts';
import { allowsJob, placeOf } from '../../../shared/domain/ci/place.ts';
import { isWorthAsking } from '../../../shared/domain/ci/progress.ts';
import { gitlab } from '../../../shared/domain/runners/gitlab.ts';
import { isDeath } from '../../../shared/domain/verdict/outcome.ts';
import { DAY, MINUTE } from '../../../shared/lib/time.ts';
import { exited, toolPod } from '../../support/tool-pods.ts';

const GITLAB = {
  name: 'git',
  type: 'gitlab',
  url: 'https://git.example.com',
  token: 't',
  projects: ['payments/**'],
};
const configOf = (more = {}) =>
  configFrom({ pools: { p: { namespace: 'ci' }, q: { namespace: 'cd' } }, ci: [{ ...GITLAB, ...more }] });
const systemOf = (type = 'gitlab', rerun = {}) =>
  configOf({ type, rerun: { mode: 'on', jobs: ['*', '!deploy*'], ...rerun } }).ci[0];
const NOW = 10 * DAY;
const job = (id, more = {}) => ({
  id,
  name: `job-${id}`,
  pipeline: 1,
  attempt: 1,
  startedAt: 1,
  end: { result: 'failed', at: 100 },
  ...more,
});
const candidate = (more = {}) => ({
  entry: { at: NOW },
  job: job(1),
  verdict: { work: 'interrupted', retryable: true, cause: { kind: 'evicted' } },
  ...more,
});
const decide = (candidates, { others = [], ...more } = {}) => {
  const known = candidates.map((each) => each.job);
  const situation = {
    system: systemOf(),
    jobs: [...known, ...others],
    pipeline: {},
    now: NOW,
    ...more,
  };
  return decideReruns(candidates, situation)
    .map(({ decision }) => decision)
    .join();
};
const retry = { others: [job(2, { name: 'job-1', attempt: 2 })] };

describe('a re-run', () => {
  test.each([
    ['an interrupted job', {}, {}, 'due'],
    ['a dry run', {}, { system: systemOf('gitlab', { mode: 'dry-run' }) }, 'would-rerun'],
    ['off', {}, { system: systemOf('gitlab', { mode: 'off' }) }, 'skipped'],
    ['its own fault', { verdict: { work: 'failed', retryable: false } }, {}, 'skipped'],
    ['an unknown end', { verdict: { work: 'unknown', retryable: true } }, {}, 'skipped'],
    ['passed', { job: job(1, { end: { result: 'passed' } }) }, {}, 'skipped'],
    ['cancelled', { job: job(1, { end: { result: 'cancelled' } }) }, {}, 'skipped'],
    ['a cancelled pipeline', {}, { pipeline: { isCancelled: true } }, 'skipped'],
    ['not ended', { job: job(1, { end: undefined }) }, {}, 'waiting'],
    ['its pod may still run', { mayStillRun: true }, {}, 'waiting'],
    ['for a day', { mayStillRun: true }, { now: NOW + DAY + 1 }, 'skipped'],
    ['a refused name', { job: job(1, { name: 'Deploy: eu/west' }) }, {}, 'skipped'],
    ['its last attempt', { job: job(1, { attempt: 2 }) }, {}, 'due'],
    ['one too many', { job: job(1, { attempt: 3 }) }, {}, 'skipped'],
    ['a newer commit', {}, { pipeline: { isSuperseded: true } }, 'skipped'],
    ['a pause', { isPaused: true }, {}, 'waiting'],
    ['someone was first', {}, retry, 'skipped'],
    ['a lost answer that took effect', { entry: { at: NOW, intentAt: NOW } }, retry, 'rerun'],
    ['one that may yet', { entry: { at: NOW, intentAt: NOW } }, {}, 'waiting'],
    ['one that did not', { entry: { at: NOW, intentAt: NOW - MINUTE } }, {}, 'due'],
    ['refused again and again', { entry: { at: NOW, refusals: Array(3).fill('HTTP 403') } }, {}, 'skipped'],
  ])('%s', (_, more, situation, expected) => expect(decide([candidate(more)], situation)).toBe(expected));

  const [one, two] = [[candidate()], [candidate(), candidate({ job: job(2) })]];
  const deploy = (more) => ({ others: [job(9, { name: 'deploy', ...more })] });
  test.each([
    ['an unfinished run', one, { pipeline: { isBusy: true } }, 'waiting'],
    [
      'a sibling that waits',
      [candidate(), candidate({ job: job(2), mayStillRun: true })],
      {},
      'waiting,waiting',
    ],
    ['a failure that may yet be explained', one, { expectsMore: true }, 'waiting'],
    ['one job leaves a failed deploy alone', one, deploy(), 'due'],
    ['two would repeat it', two, deploy(), 'skipped,skipped'],
    ['a deploy that was left out', two, deploy({ end: undefined, startedAt: 200 }), 'due,due'],
    ['a deploy that may depend on it', one, deploy({ startedAt: 200, end: { result: 'passed' } }), 'skipped'],
    ["another job's re-run", one, { others: [job(9, { attempt: 2 })] }, 'skipped'],
  ])('on GitHub: %s', (_, candidates, situation, expected) =>
    expect(decide(candidates, { system: systemOf('github'), ...situation })).toBe(expected),
  );

  test.each([
    ['it has stopped', { verdict: { stopped: true } }, undefined, false, 0, false],
    ['its node is gone', { abandoned: true }, undefined, false, 0, false],
    ['it exists', {}, undefined, true, DAY, true],
    ['it was just forced out', {}, { at: 0 }, true, MINUTE, true],
    ['its kubelet has stayed in touch since', {}, { at: 0 }, true, 2 * MINUTE, false],
    ['its kubelet is silent', {}, { at: 0 }, false, DAY, true],
  ])('the first attempt, if %s', (_, judgement, tombstone, holds, now, expected) => {
    const facts = { tombstone, newest: { pod: { graceMs: 30_000 } } };
    expect(
      now < mayRunUntil({ verdict: {}, ...judgement }, facts, { newest: { node: { ready: { holds } } } }),
    ).toBe(expected);
  });

  test("a called workflow's job is refused by either part of its name", () => {
    expect(['ci / test', 'ci / deploy', 'deploy / test'].map((name) => allowsJob(systemOf(), name))).toEqual([
      true,
      false,
      false,
    ]);
  });
});

test.each([
  [{}, 'https://git.example.com/payments/core/api/-/jobs/7', 'payments/core/api'],
  [{ projects: ['payments/*'] }, 'https://git.example.com/payments/core/api/-/jobs/7', undefined],
  [{ projects: ['**', '!payments/**'] }, 'https://git.example.com/payments/api/-/jobs/7', undefined],
  [{}, 'https://git.example.com/payments/../other/api/-/jobs/7', undefined],
  [{}, 'https://git.example.com/payments/..%2Fother/-/jobs/7', undefined],
  [{}, 'https://git.example.com/payments-2/api/-/jobs/7', undefined],
  [{ pools: ['q'] }, 'https://git.example.com/payments/api/-/jobs/7', undefined],
  [{ url: 'http://inner/gitlab/' }, 'https://example.com/gitlab/payments/api/-/jobs/7', 'payments/api'],
  [{ type: 'github', url: undefined }, 'https://github.com/Payments/api/actions/runs/7', 'Payments/api'],
])('with %j, %s is a job of %s', (settings, url, project) => {
  expect(placeOf(configOf(settings), { pool: 'p', job: { url } })?.project).toBe(project);
});

describe("the CI system's word", () => {
  const running = () =>
    toolPod({
      preset: 'gitlab',
      labels: { 'job.runner.gitlab.com/pod': 'r' },
      containers: ['build', 'helper'],
    }).is();
  const fates = {
    deleted: () => running().deleted(),
    evicted: () => running().evicted(),
    'oom-killed': () => running().is({ build: exited(137, { reason: 'OOMKilled' }) }),
  };
  test.each([
    ['deleted', 'passed', 0, 'succeeded'],
    ['deleted', 'failed', 0, 'failed'],

    ['deleted', 'runner-failed', 0, 'interrupted'],
    ['deleted', 'cancelled', 0, 'cancelled'],
    ['evicted', 'failed', 0, 'interrupted'],
    ['evicted', 'cancelled', 5000, 'cancelled'],
    ['evicted', 'stopped', 5000, 'interrupted'],
    ['evicted', 'stopped', -5000, 'cancelled'],
    ['evicted', 'stopped', 5 * MINUTE, 'cancelled'],
    ['oom-killed', 'runner-failed', 0, 'failed'],
    ['oom-killed', 'cancelled', 0, 'failed'],
  ])('%s, then %s after %d ms, is %s', (kind, result, lag, work) => {
    const { verdict } = fates[kind]().knows({ fromCi: { result, at: Date.now() + lag } });
    expect(verdict).toMatchObject({ work, cause: { kind }, retryable: work === 'interrupted' });
  });

  test('a timeout that only the CI system knows of is a death, like one that the pod shows', () => {
    const { verdict } = fates.deleted().knows({ fromCi: { result: 'timed-out', at: Date.now() } });
    expect(verdict).toMatchObject({ work: 'failed', cause: { kind: 'deadline-exceeded' } });
    expect(isDeath(verdict)).toBe(true);
  });

  test.each([
    ['deleted', false, 'succeeded'],
    ['evicted', true, 'interrupted'],
  ])('%s after its script has passed: asked %s, and %s if the job then fails', (kind, isAsked, work) => {
    const tool = fates[kind]().knows({ fromLog: { container: 'build', script: 0 } });
    expect([tool.verdict.work, isWorthAsking(tool.verdict)]).toEqual(['succeeded', isAsked]);
    expect(tool.knows({ fromCi: { result: 'runner-failed', at: Date.now() } }).verdict.work).toBe(work);
  });

  test.each([
    ['\u001b[32;1m$ make\u001b[0;m\ntick 1\n', 'unknown', 'interrupted'],
    [
      '\u001b[32;1m$ make\u001b[0;m\n{"command_exit_code": 2, "script": "/s/step_script"}\n',
      'failed',
      'failed',
    ],
    ["an entrypoint's banner\n", 'unknown', 'failed'],
  ])('a delete at %j is %s, and %s once the job has failed', (log, before, after) => {
    const tool = fates.deleted().knows({ fromLog: { container: 'build', script: gitlab.readScript(log) } });
    expect(tool.verdict.work).toBe(before);
    expect(tool.knows({ fromCi: { result: 'failed' } }).verdict.work).toBe(after);
  });
});

test("in a comment, a job's name and an image stay text, and nothing of the cluster is quoted", () => {
  const text = '`\n/merge\n@all ![x](http://x) <img>';
  const verdict = {
    work: 'not-started',
    summary: 'node-7',
    hint: 'node-7',
    cause: { kind: 'image-pull', message: 'node-7' },
  };
  const answer = { decision: 'skipped', reason: 'No.', url: null };

  const body = commentOn(
    [{ job: job(1, { name: text }), verdict, answer, container: { image: text } }],
    '',
    null,
  );

  expect(body).not.toMatch(/^\/|@|<|node-7/m);
  expect(body.replace(/`[^`\n]*`/g, '')).not.toMatch(/[`[]|merge/);
});

describe('the config', () => {
  test.each([
    [{ rerun: { mode: 'on' } }, 'needs jobs'],
    [{ rerun: { jobs: ['!deploy*'] } }, 'nothing would match'],
    [{ projects: undefined }, 'projects'],
    [{ url: undefined }, 'url'],
    [{ url: 'https://me:secret@git.example.com' }, 'no credentials'],
    [{ type: 'github', app: { id: 1, privateKey: 'k' } }, 'either token or app'],
    [{ pools: ['missing'] }, 'pools'],
  ])('refuses %j', (more, words) => expect(() => configOf(more)).toThrow(words));

  test('is a dry run by default, and keeps its token out of a bundle', () => {
    const text = JSON.stringify({ pools: { ci: { namespace: 'ci' } }, ci: [{ ...GITLAB, token: '${T}' }] });
    const { ci } = parseConfig(text, 'podvigil.yaml', { variables: { T: 'secret' }, deferSecrets: true });
    expect(ci).toMatchObject([{ token: '${T}', comment: true, rerun: { mode: 'dry-run', attempts: 2 } }]);
  });
});
