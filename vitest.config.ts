import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    testTimeout: 120_000,
    hookTimeout: 180_000,
    maxWorkers: 3,
    // Real servers share two cores there. A retry shows in the report, and none is made on a developer's machine.
    retry: process.env.CI === 'true' ? 2 : 0,
    expect: { poll: { timeout: Number(process.env.PODVIGIL_TEST_PATIENCE_MS ?? 45_000), interval: 50 } },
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
