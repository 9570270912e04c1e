import { test } from 'vitest';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { faultRun } from '../support/faults/run.ts';
import { BACKENDS, withCluster } from '../support/world.ts';

// `PODVIGIL_FAULT_SEEDS=7,8 PODVIGIL_FAULT_ROUNDS=50 npm run test:soak -- fault-run` repeats or lengthens a run.
const SEEDS = (process.env.PODVIGIL_FAULT_SEEDS ?? '1').split(',').map(Number);
const rounds = Number(process.env.PODVIGIL_FAULT_ROUNDS) || undefined;

withCluster('the fault run', () => {
  test.each(SEEDS.flatMap((seed) => BACKENDS.map((backend) => [seed, backend])))(
    'seed %i on %s',
    (seed, backend) => faultRun(backend, { seed, rounds, withReruns: true }),
    10 * MINUTE + (rounds ?? 0) * 30 * SECOND,
  );
});
