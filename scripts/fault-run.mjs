import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

// The fault run of the tests, for longer and with any seed.

const USAGE = 'usage: node scripts/fault-run.mjs [--seed N] [--rounds N] [--backend embedded|aws]';

function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        seed: { type: 'string', default: String(randomInt(1e6)) },
        rounds: { type: 'string', default: '50' },
        backend: { type: 'string', default: '' },
      },
    });
    const { seed, rounds, backend } = values;
    if (/^\d{1,9}$/.test(seed) && /^[1-9]\d{0,3}$/.test(rounds) && /^(embedded|aws|)$/.test(backend))
      return values;
  } catch (error) {
    console.error(error.message);
  }
  console.error(USAGE);
  process.exit(2);
}

const { seed, rounds, backend } = readOptions();
const run = (...args) => {
  const { status } = spawnSync(process.execPath, args, {
    cwd: fileURLToPath(new URL('..', import.meta.url)),
    stdio: 'inherit',
    env: { ...process.env, PODVIGIL_FAULT_SEED: seed, PODVIGIL_FAULT_ROUNDS: rounds },
  });
  if (status !== 0) process.exit(status ?? 1);
};

console.log(`To repeat this run: node scripts/fault-run.mjs --seed ${seed} --rounds ${rounds}`);
run('scripts/build.mjs');
run(
  'node_modules/vitest/vitest.mjs',
  'run',
  'test/soak/fault-run.test.ts',
  '--disable-console-intercept',
  '-t',
  `fault run ${backend}`,
);
