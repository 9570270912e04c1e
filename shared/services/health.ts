import { isCaughtUp } from '../domain/freshness.ts';
import { isPausedAnywhere } from '../domain/pauses.ts';
import type { Deps } from './deps.ts';
import { readReaperState } from './pauses.ts';

/** Sets the gauges that come from the table, and so are right in whichever process reports them. */
export async function measureHealth(deps: Deps): Promise<void> {
  const [status, reaper] = await Promise.all([deps.status.read(), readReaperState(deps)]);
  deps.metrics.set('caught_up', Number(isCaughtUp(status, deps.clock.now()) && !status.behind));
  deps.metrics.set('reaper_paused', Number(isPausedAnywhere(reaper)));
}
