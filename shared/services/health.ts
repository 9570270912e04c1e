import type { Deps } from './deps.ts';
import { isPausedAnywhere, readReaperState } from './pauses.ts';
import { isCaughtUp, readStatus } from './status.ts';

/** Sets the gauges that come from the table, and so are right in whichever process reports them. */
export async function measureHealth(deps: Deps): Promise<void> {
  const [status, reaper] = await Promise.all([readStatus(deps), readReaperState(deps)]);
  deps.metrics.set('caught_up', Number(isCaughtUp(status, deps.clock.now())));
  deps.metrics.set('reaper_paused', Number(isPausedAnywhere(reaper)));
}
