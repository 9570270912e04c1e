import { test } from 'vitest';
import { MINUTE } from '../../shared/lib/time.ts';
import { faultRun } from '../support/faults/run.ts';
import { withCluster } from '../support/world.ts';

withCluster('one round of the fault run', () => {
  test(
    'the table equals the cluster, no live pod is deleted, no alert is lost',
    () => faultRun('embedded', { seed: 1, rounds: 1 }),
    4 * MINUTE,
  );
});
