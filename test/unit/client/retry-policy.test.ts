import { expect, test } from 'vitest';
import { isOrderlyStop } from '../../../client/retry-policy.ts';
import { explainFile } from '../../../offline/explain-file.ts';
import { ROOT } from '../../support/tools.ts';

test.each([
  ['delete-graceful', true],
  ['node-drain', true],
  ['preemption', true],
  ['kueue-preempted', true],
  ['delete-sigterm-ignored', false],
  ['delete-force', false],
  ['delete-after-failure', false],
  ['evicted-node-memory-pressure', false],
  ['evicted-emptydir-exit-0', false],
  ['exit-0', false],
])('the recording %s ends in an orderly stop: %s', async (story, expected) => {
  const [{ verdict }] = await explainFile(`${ROOT}/test/fixtures/cases/stories/${story}.jsonl`, {});
  expect(isOrderlyStop({ pod: verdict, cause: verdict.cause })).toBe(expected);
});
