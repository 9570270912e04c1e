import { expect, test } from 'vitest';
import { saved } from '../support/cases.ts';
import { runCli } from '../support/cli.ts';

test('a rule is tried on a log alone, once its pool is named', async () => {
  const rules = [{ log: 'unreachable$', summary: 'The licence server was down.', retryable: true }];
  const config = saved(
    JSON.stringify({ pools: { ci: { namespace: 'ci' }, ml: { namespace: 'ml', rules } } }),
  );
  const explain = (...more) =>
    runCli(['explain', '--log', '-', '--config', config, '-o', 'json', ...more], {
      input: 'error: license server unreachable\r\n',
    });
  const [open, named] = await Promise.all([explain(), explain('--pool', 'ml')]);
  expect(open).toMatchObject({ code: 2, stderr: expect.stringContaining('ci, ml') });
  expect(JSON.parse(named.stdout)).toMatchObject([
    { name: 'unnamed', pool: 'ml', work: 'interrupted', logLine: 'error: license server unreachable' },
  ]);
});
