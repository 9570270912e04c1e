import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publicNames } from '../support/public-names.ts';
import { ROOT } from '../support/tools.ts';

// Each snapshot is what `publicNames` found in the build of one release. Never regenerate one.
const SNAPSHOTS = join(ROOT, 'test/fixtures/public-names');

test.each(readdirSync(SNAPSHOTS))('every public name in %s is still there', async (file) => {
  const released = JSON.parse(readFileSync(join(SNAPSHOTS, file), 'utf8'));
  const present = await publicNames(ROOT);

  const missing = Object.entries(released).flatMap(([section, names]) =>
    names.filter((name) => !present[section].includes(name)).map((name) => `${section}: ${name}`),
  );
  expect(missing).toEqual([]);
});
