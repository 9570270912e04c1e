import { describe, it } from 'vitest';
import { checkBusyCluster } from '../e2e/dashboard/busy-cluster.ts';
import { CHROMIUM, useBrowser } from '../e2e/dashboard/harness.ts';
import { hasCluster } from '../support/control-plane.ts';

describe.skipIf(!CHROMIUM || !hasCluster)('the dashboard of a real cluster', () => {
  const open = useBrowser();

  it('finds a few deaths among thousands of completions', () => checkBusyCluster(open, 3000));
});
