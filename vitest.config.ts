import { defineConfig } from 'vitest/config';

const globalSetup = ['test/support/global-setup.ts'];

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      {
        extends: true,
        test: { name: 'real', include: ['test/{contract,integration,e2e}/**/*.test.ts'], globalSetup },
      },
      {
        extends: true,
        test: {
          name: 'soak',
          include: ['test/soak/**/*.test.ts'],
          globalSetup,
          testTimeout: 600_000,
          expect: { poll: { timeout: 90_000 } },
        },
      },
    ],
    globalSetup: ['test/support/scratch.ts'],
    setupFiles: ['test/support/each-file.ts'],
    isolate: false,
    testTimeout: 240_000,
    hookTimeout: 180_000,
    maxWorkers: 3,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    // No test can reach a real account or cluster.
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      AWS_CONFIG_FILE: '/nonexistent/aws',
      AWS_SHARED_CREDENTIALS_FILE: '/nonexistent/aws',
      KUBECONFIG: '/nonexistent/kubeconfig',
    },
  },
});
