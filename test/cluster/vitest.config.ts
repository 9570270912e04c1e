import { defineConfig } from 'vitest/config';

const DRAIN = 'test/cluster/drain.test.ts';

// Apart from the main config, so that no other command reaches the cluster that KUBECONFIG names.
export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: 'cluster', include: ['test/cluster/*.test.ts'], exclude: [DRAIN] } },
      // Its cordon would hold up the others' pods, so it goes last.
      { extends: true, test: { name: 'drain', include: [DRAIN], sequence: { groupOrder: 1 } } },
    ],
    // The files mostly wait, each in a namespace of its own.
    maxWorkers: 4,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 180_000, interval: 1000 } },
  },
});
