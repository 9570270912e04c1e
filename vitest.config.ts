import { defineConfig } from 'vitest/config';

const globalSetup = ['test/support/global-setup.ts'];

/** These change what a module reads once, such as an endpoint or the heap's limit, so each gets a fresh worker. */
const ALONE = [
  'test/contract/{aws-habits,doctor-stack}.test.ts',
  'test/contract/sinks/{aws,aws-failures,proxy}.test.ts',
  'test/e2e/aws/runtime.test.ts',
  'test/unit/offline/heap.test.ts',
];
const shared = { isolate: false, exclude: ALONE };

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.ts'], ...shared } },
      {
        extends: true,
        test: {
          name: 'real',
          include: ['test/{contract,integration,e2e}/**/*.test.ts'],
          globalSetup,
          ...shared,
        },
      },
      { extends: true, test: { name: 'alone', include: ALONE } },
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
