import { defineConfig } from 'vitest/config';

// Apart from the main config, so that no other command reaches the cluster that KUBECONFIG names.
export default defineConfig({
  test: {
    include: ['test/cluster/*.test.ts'],
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 180_000, interval: 1000 } },
  },
});
