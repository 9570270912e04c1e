import { isCaughtUp } from '../domain/freshness.ts';
import { isPausedAnywhere } from '../domain/pauses.ts';
import { readCiSystems } from './ci-status.ts';
import type { Deps } from './deps.ts';
import { readReaperState } from './pauses.ts';

/** Sets the gauges that are right in whichever process reports them. */
export async function measureHealth(deps: Deps): Promise<void> {
  const [status, reaper] = await Promise.all([deps.status.read(), readReaperState(deps)]);
  deps.metrics.set('caught_up', Number(isCaughtUp(status, deps.clock.now()) && !status.behind));
  deps.metrics.set('reaper_paused', Number(isPausedAnywhere(reaper)));
  for (const { name, trouble } of await readCiSystems(deps))
    deps.metrics.set('ci_failing', Number(trouble !== undefined), { system: name });
  deps.metrics.set('config_error', Number(deps.liveConfig.error !== undefined));
}

/** A pool, a sink or a CI system that a reload removed takes its series with it. */
export function forgetRemovedSeries({ config, metrics }: Deps): Promise<void> {
  const [pools, sinks, systems] = [config.pools, config.alerts, config.ci].map(
    (all) => new Set(all.map(({ name }) => name)),
  );
  return metrics.forget(({ pool, sink, system }) =>
    Boolean((pool && !pools?.has(pool)) || (sink && !sinks?.has(sink)) || (system && !systems?.has(system))),
  );
}
