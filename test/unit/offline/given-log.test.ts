import { describe, expect, it } from 'vitest';
import { explainFile, explainLog } from '../../../offline/explain-file.ts';
import { configFrom } from '../../../shared/config/load.ts';
import { GITLAB_ENDINGS, LOGS, saved, storyFile } from '../../support/cases.ts';
import { exited, killed, NOW } from '../../support/objects.ts';

const ECC = 'RuntimeError: CUDA error: uncorrectable ECC error encountered\n';

async function explain(log, { code = 1, reason = 'Error', message = undefined, pool = undefined } = {}) {
  const state = { terminated: { ...exited(code, reason).terminated, message } };
  const config = pool && configFrom({ pools: { ci: { namespace: 'ci', ...pool } } });
  const options = { log: saved(log), now: Date.parse(NOW), config };
  const [{ verdict, logLine }] = await explainFile(saved(JSON.stringify(killed({ state }))), options);
  return { ...verdict, logLine };
}

it.each(LOGS)('$id, with its pod and alone', async ({ log, exitCode, fault, telling }) => {
  const [alone] = await explainLog(saved(log), {});
  for (const verdict of [
    await explain(log, { code: exitCode }),
    { ...alone.verdict, logLine: alone.logLine },
  ]) {
    expect(verdict.logLine).toMatch(new RegExp(telling, 'i'));
    expect(`${verdict.summary} ${verdict.hint}`).not.toContain(verdict.logLine);
    if (fault === 'platform') expect(verdict).toMatchObject({ retryable: true, work: 'interrupted' });
    if (fault === 'job') expect(verdict).toMatchObject({ retryable: false, work: 'failed' });
  }
});

it('claims nothing of a log alone that shows no failure', async () => {
  expect(await explainLog(saved('done\n'), {})).toMatchObject([
    { logLine: null, verdict: { name: 'unnamed', cause: { kind: 'unknown' }, work: 'unknown' } },
  ]);
});

it('takes a pasted row with a log for a job that ran', async () => {
  const row = saved('train-0   0/1   Error   0   4m\n');
  const log = saved(
    'tar: This does not look like a tar archive\ntar: Exiting with failure status due to previous errors\n',
  );
  expect(await explainFile(row, { log })).toMatchObject([
    { verdict: { work: 'failed' }, logLine: 'tar: This does not look like a tar archive' },
  ]);
});

it('lets no log outrank Kubernetes', async () => {
  expect(await explain(ECC, { code: 137, reason: 'OOMKilled' })).toMatchObject({
    cause: { kind: 'oom-killed' },
    retryable: false,
  });
});

it("masks the log, also by the pool's patterns", async () => {
  const log = `error: ${['ghp', 'a1'.repeat(18)].join('_')} of acme_12 was refused\n`;
  const { logLine } = await explain(log, { pool: { redact: ['acme_\\d+'] } });
  expect(logLine).toBe('error: [redacted] of [redacted] was refused');
});

it.each([
  [0, 'succeeded'],
  [1, 'interrupted'],
])("reads GitLab's marker of exit code %i", async (code, work) => {
  const { story, now } = GITLAB_ENDINGS.find((each) => each.story === 'gitlab-passed');
  const log = saved(`${ECC}{"command_exit_code": ${code}, "script": "/scripts-42-401/step_script"}\n`);
  const [{ verdict }] = await explainFile(storyFile(story), { now: Date.parse(now), log });
  expect(verdict.work).toBe(work);
});

it('gives the log to the one pod that is wanted', async () => {
  const file = saved(JSON.stringify(['a', 'b'].map((name) => killed({ metadata: { name, uid: name } }))));
  const log = saved(ECC);
  await expect(explainFile(file, { log })).rejects.toThrow('2 pods');
  expect(await explainFile(file, { log, isWanted: ({ name }) => name === 'b' })).toMatchObject([
    { verdict: { name: 'b', cause: { kind: 'node-fault' } } },
  ]);
});

describe("a pool's rules", () => {
  const rules = [
    { log: '^(a+)+$', summary: 'Runaway.', retryable: true },
    { log: 'licen[cs]e server .* unreachable', exitCode: [3, 4], summary: 'Both.' },
    { log: 'licen[cs]e server .* unreachable', summary: 'Log.', hint: 'See the wiki.', retryable: true },
    { message: '^quota', summary: 'Message.' },
    { exitCode: 42, summary: 'Code.' },
  ];
  const licence = 'license server lm-1 unreachable\nbye\n';
  it.each([
    [
      'Log.',
      licence,
      {},
      { retryable: true, work: 'interrupted', hint: expect.stringContaining('the wiki') },
    ],
    ['Both.', licence, { code: 4 }, { retryable: false, work: 'failed' }],
    ['Message.', '', { message: 'quota used up', code: 42 }, { retryable: false }],
    ['Code.', ECC, { code: 42 }, { retryable: false, cause: { kind: 'exit-error' } }],
    ['Code.', `${'a'.repeat(60)}!\n`, { code: 42 }, { retryable: false }],
    ['code 1.', 'nothing\n', {}, { retryable: false }],
  ])('the first that matches wins: %s', async (summary, log, exit, expected) => {
    const verdict = await explain(log, { ...exit, pool: { rules } });
    expect(verdict.summary.slice(-summary.length)).toBe(summary);
    expect(verdict).toMatchObject({ pool: 'ci', ...expected });
  });
});
