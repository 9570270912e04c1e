import { test } from 'vitest';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { faultRun } from '../support/faults/run.ts';
import { hasPostgres } from '../support/postgres-server.ts';
import { BACKENDS, withCluster } from '../support/world.ts';

// `PODVIGIL_FAULT_SEEDS=7,8 PODVIGIL_FAULT_ROUNDS=50 npm run test:soak -- fault-run` repeats or lengthens a run.
const SEEDS = (process.env.PODVIGIL_FAULT_SEEDS ?? '1').split(',').map(Number);
const rounds = Number(process.env.PODVIGIL_FAULT_ROUNDS) || undefined;
const backends = hasPostgres ? [...BACKENDS, 'postgres'] : BACKENDS;

withCluster('the fault run', () => {
  test.each(SEEDS.flatMap((seed) => backends.map((backend) => [seed, backend])))(
    'seed %i on %s',
    (seed, backend) => faultRun(backend, { seed, rounds }),
    10 * MINUTE + (rounds ?? 0) * 30 * SECOND,
  );
});
