import { describe, expect, test } from 'vitest';
import { mergeNode, noNodeFacts } from '../../../../shared/domain/facts/merge-node.ts';
import { observeNode } from '../../../../shared/domain/facts/observe.ts';
import { countedFor } from '../../../../shared/domain/report/ending.ts';
import { gitlab } from '../../../../shared/domain/runners/gitlab.ts';
import { whatLogShows } from '../../../../shared/domain/verdict/causes/meaning.ts';
import { exited, toolPod } from '../../../support/tool-pods.ts';

const KEY = 'job.runner.gitlab.com';
const job = (more = {}, url = 'https://git.example.com/payments/core/api.v2/-/jobs/7') =>
  toolPod({
    preset: 'gitlab',
    labels: { [`${KEY}/pod`]: 'runner', 'project.runner.gitlab.com/root-namespace': 'payments' },
    annotations: { [`${KEY}/url`]: url, [`${KEY}/name`]: 'test', [`${KEY}/timeout`]: '1h0m0s' },
    containers: ['build', 'helper', 'svc-0'],
    alerts: [{ name: 'ops', type: 'slack', url: 'http://127.0.0.1:9' }],
    ...more,
  });
const begin = (stage) => `{"script": "/scripts-1-7/${stage}"}\n`;
const end = (stage, code) => `\n{"command_exit_code": ${code}, "script": "/scripts-1-7/${stage}"}\n`;
const read = (tool, log) =>
  tool.knows({
    fromLog: {
      container: 'build',
      ...whatLogShows(log, tool.pod.config.pools[0]),
      script: gitlab.readScript(log),
    },
  });
const outcome = ({ verdict, pod: { record } }) => ({
  work: verdict.work,
  cause: verdict.cause.kind,
  again: [verdict.retryable, /run it again/i.test(verdict.hint ?? '')],
  counted: Object.keys(countedFor(record)).join(),
  alerted: record.notifications.length > 0,
});
const quiet = (work, cause = 'deleted') => ({
  work,
  cause,
  again: [false, false],
  counted: 'finish',
  alerted: false,
});
const death = (work, cause, retryable) => ({
  work,
  cause,
  again: [retryable, retryable],
  counted: 'death',
  alerted: true,
});

describe('after a plain delete', () => {
  test.each([
    ['a pass', `ok${end('step_script', 0)}`, quiet('succeeded')],
    ['a pass whose after_script failed', end('step_script', 0) + end('after_script', 1), quiet('succeeded')],
    [
      'a failure with a good after_script',
      `FAIL${end('step_script', 2)}${end('after_script', 0)}`,
      quiet('failed'),
    ],
    ['a tail with only after_script in it', `tidy${end('after_script', 0)}`, quiet('unknown')],
    ['no marker', 'compiling\n', quiet('unknown')],
    ['no log', '', quiet('unknown')],
    ["the delete's own signal", end('step_script', 143), quiet('unknown')],
    ['a script that had begun', `${begin('step_script')}compiling\n`, death('interrupted', 'deleted', true)],
    [
      'a second step that had begun',
      end('step_script', 0) + begin('step_release'),
      death('interrupted', 'deleted', true),
    ],
    ['an earlier stage that went well', end('get_sources', 0), death('interrupted', 'deleted', true)],
  ])('%s', (_, log, expected) => expect(outcome(read(job().is().deleted(), log))).toEqual(expected));

  test('the log is asked for once, and not again once it has told', () => {
    const tool = job().is();
    expect(tool.pod.record.log).toBeUndefined();
    expect(tool.deleted().pod.record.log).toBe('pending');
    read(tool, end('step_script', 0)).is(
      { build: exited(137), helper: exited(137), 'svc-0': exited(137) },
      'Failed',
    );
    expect([tool.pod.record.log, outcome(tool)]).toEqual(['done', quiet('succeeded')]);
  });

  test("an old runner's own delete in mid-script is a cancel, unless the job's time was up", () => {
    const cut = (more) =>
      read(
        job(more)
          .is()
          .deleted({ finalizers: ['foregroundDeletion'] }),
        'compiling\n',
      );
    expect(outcome(cut({}))).toEqual(quiet('cancelled'));
    expect(outcome(cut({ ageMs: 3_595_000 }))).toEqual(death('failed', 'deadline-exceeded', false));
  });

  test("a script that a pool's rule puts down to the platform was interrupted", () => {
    const rules = [{ log: 'licence server', summary: 'It was down.', retryable: true }];
    const tool = read(job({ pool: { rules } }).is().deleted(), `no licence server${end('step_script', 1)}`);
    expect(outcome(tool)).toEqual(death('interrupted', 'exit-error', true));
  });
});

test('an eviction interrupts the job, unless it had passed', () => {
  expect(outcome(job().is().evicted())).toEqual(death('interrupted', 'evicted', true));
  expect(outcome(read(job().is().evicted(), end('step_script', 1))).work).toBe('interrupted');
  const passed = read(job().is().evicted(), end('step_script', 0));
  expect(outcome(passed)).toMatchObject({ work: 'succeeded', again: [false, false], counted: 'finish' });
  expect(passed.pod.record.notifications.map(({ verdict }) => verdict.work)).toEqual(['succeeded']);
});

test('an evicted script with no marker is read again before its grace is over', () => {
  const tool = read(job().is().evicted(), 'compiling\n');
  const { pod } = tool;
  expect(pod.record.notifications[0].notBefore).toBeGreaterThan(pod.record.recheckAt);
  expect(pod.after(pod.record.recheckAt - pod.now).record.log).toBe('pending');
  expect(read(tool, end('step_script', 0)).verdict.work).toBe('succeeded');
});

test("a foreground delete that follows someone else's is no cancel", () =>
  expect(
    read(job().is().deleted(), 'compiling\n').deleted({ finalizers: ['foregroundDeletion'] }).verdict.work,
  ).toBe('unknown'));

test('its clean-up erases no cause', () => {
  const pulling = { waiting: { reason: 'ErrImagePull', message: 'ci:1: not found' } };
  expect(outcome(job({ ageMs: 5000 }).is({ 'svc-0': pulling }).deleted())).toEqual(
    death('not-started', 'image-pull', false),
  );

  const killed = () =>
    job()
      .is()
      .is({ 'svc-0': exited(137, { reason: 'OOMKilled', since: 20_000 }) })
      .deleted();
  expect(outcome(killed())).toEqual(death('failed', 'oom-killed', false));
  expect(killed().verdict.hint).toContain('KUBERNETES_SERVICE_MEMORY_LIMIT');
  expect(read(killed(), end('step_script', 0)).verdict).toMatchObject({
    work: 'succeeded',
    cause: { kind: 'deleted' },
  });
});

test('what becomes of its node afterwards changes no cause', () => {
  const seen = (tool, spec, bootID, after) => {
    const { pod } = tool;
    const stamp = { epoch: 0, rv: String(after + 1), at: pod.now + after };
    const raw = { metadata: { name: 'worker' }, spec, status: { nodeInfo: { bootID } } };
    pod.node = mergeNode(pod.node ?? noNodeFacts('worker'), observeNode(raw, stamp));
    return tool;
  };
  const later = (tool) => {
    const { cause, summary } = tool.pod.observe({
      type: 'pod-missing',
      ref: tool.pod.record.facts,
      stamp: { epoch: 0, rv: '0', at: tool.pod.now },
    }).record.verdict;
    seen(tool, { taints: [{ key: 'aws-node-termination-handler/spot-itn' }] }, 'second', 30_000).pod.after(
      30_000,
    );
    expect(tool.verdict).toMatchObject({ cause, summary });
    return summary;
  };
  const killed = { 'svc-0': exited(137, { reason: 'OOMKilled', since: 20_000 }) };
  expect(later(seen(job(), {}, 'first', 0).is().is(killed).deleted())).toContain('svc-0');
  expect(later(seen(job(), { unschedulable: true }, 'first', 0).is().evicted())).toContain('drain');
});

test('the project is its true path, and the team its root group', () => {
  const expected = { team: 'payments', job: { project: 'payments/core/api.v2' } };
  expect(job().is().verdict).toMatchObject(expected);
  expect(job({}, 'https://example.com/gitlab/payments/core/api.v2/-/jobs/7').is().verdict).toMatchObject(
    expected,
  );
});
