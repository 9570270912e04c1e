import { test } from 'vitest';
import { doesPendingWorkOnce, opensWhole } from '../contract/stored-samples.ts';
import { BACKENDS } from '../support/world.ts';

test.each(BACKENDS.flatMap((name) => ['table', 'export'].map((source) => [source, name])))(
  'the %s of 4e33079 opens whole on %s, and its pending work is done once',
  async (source, name) => doesPendingWorkOnce(await opensWhole(source, name)),
);
