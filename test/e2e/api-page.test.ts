import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, startListening, temporaryFolder } from '../support/cli.ts';
import { ROOT, tool } from '../support/tools.ts';

/** These differ from one run of the demo to the next. */
const VARYING = /^(uid|id|resume|since|\w+At)$/;

const steady = (text) =>
  JSON.parse(text, (key, value) => (value && VARYING.test(key) ? typeof value : value));

test.skipIf(!tool('jq'))('each call on the API page gets the answer that the page shows', async () => {
  const page = readFileSync(join(ROOT, 'docs/api.md'), 'utf8');
  const calls = [...page.matchAll(/^\$ (.+)\n([\s\S]*?)(?=^\$ |^```)/gm)];
  const demo = await startListening(['demo']);
  await expect.poll(async () => (await demo.api('GET /v1/pods/ml/launch-0')).body.state).toBe('failed');
  const options = { command: ['sh', '-c'], cwd: temporaryFolder(), env: { PODVIGIL_URL: demo.url } };

  expect(calls).toHaveLength(6);
  for (const [, call, shown] of calls)
    expect(steady((await runCli([call], options)).stdout), call).toEqual(steady(shown));
});
