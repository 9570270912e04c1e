import { join } from 'node:path';
import { expect, test } from 'vitest';
import { execute } from '../support/deploy.ts';
import { ROOT, tool } from '../support/tools.ts';

// The soak suite builds a release, and installs each part of it.

test.skipIf(!tool('actionlint'))('the workflow passes actionlint', async () => {
  const workflow = join(ROOT, '.github/workflows/release.yml');
  expect(await execute(tool('actionlint'), [workflow])).toEqual({ stdout: '', stderr: '' });
});

test('a tag of another version is refused', async () => {
  await expect(
    execute(process.execPath, [join(ROOT, 'scripts/release.mjs'), '--tag', 'v0.0.1']),
  ).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the tag v0.0.1 is not'),
  });
});
