import { describe, it } from 'vitest';
import { checkBusyCluster } from '../e2e/dashboard/busy-checks.ts';
import { CHROMIUM, useBrowser } from '../e2e/dashboard/harness.ts';
import { hasCluster } from '../support/control-plane.ts';

describe.skipIf(!CHROMIUM || !hasCluster)('the dashboard of a real cluster', () => {
  const open = useBrowser();

  it('agrees with itself among thousands of pods', () => checkBusyCluster(open, 1100));
});
