import { test } from 'vitest';
import { MINUTE } from '../../shared/lib/time.ts';
import { faultRun } from '../support/faults/run.ts';
import { BACKENDS, withCluster } from '../support/world.ts';

withCluster('one round of the fault run', () => {
  test.each(BACKENDS)(
    'the table equals the cluster, no live pod is deleted, no alert is lost (%s)',
    (backend) => faultRun(backend, { seed: 1, rounds: 1 }),
    4 * MINUTE,
  );
});
