import { maskSecrets } from '../shared/domain/secrets/mask.ts';
import { areSamePools, fingerprintsOf } from '../shared/domain/settings/pools.ts';
import type { Config } from '../shared/domain/settings/types.ts';
import { messageOf, UsageError } from '../shared/lib/errors.ts';
import { isSameJson } from '../shared/lib/json.ts';
import { oneLine, truncate } from '../shared/lib/text.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Deps } from '../shared/services/deps.ts';
import { withNewestConfig } from '../shared/services/deps.ts';
import { forgetRemovedSeries } from '../shared/services/health.ts';
import { requestReview, startRecurringTasks } from '../shared/services/review.ts';

const MAX_ERROR_LENGTH = 1000;

export function checkQueuesFor({ ci }: Config, { queues }: Pick<Deps, 'queues'>): void {
  if (ci.length > 0 && queues.ci.lacks)
    throw new UsageError(`ci: on this backend it needs ${queues.ci.lacks}`);
}

/** Puts the config that `read` gives in force. If that throws, the old one stays. */
export function reloadConfig(deps: Deps, read: () => Config): void {
  const { liveConfig, log, metrics } = deps;
  const old = liveConfig.current;
  let config: Config;
  try {
    config = read();
    checkQueuesFor(config, deps);
    if (config.cluster !== old.cluster)
      throw new UsageError('cluster: every record is stored under this name, so a change takes a restart');
    // It may be all that keeps strangers out, and the start is where that is checked.
    if (old.audience && !config.audience)
      throw new UsageError('auth.kubernetes: turning it off takes a restart');
  } catch (error) {
    liveConfig.error = truncate(
      oneLine(maskSecrets(messageOf(error).replaceAll('\n', '; '))),
      MAX_ERROR_LENGTH,
    );
    metrics.count('config_reloads_total', { outcome: 'refused' });
    log.error('the config was refused, and the old one stays', { reason: liveConfig.error });
    return;
  }
  if (liveConfig.error === undefined && isSameJson(config, old)) return;
  liveConfig.error = undefined;
  liveConfig.replace(config);
  void forgetRemovedSeries(withNewestConfig(deps));
  void followReload(withNewestConfig(deps), old);
  metrics.count('config_reloads_total', { outcome: 'applied' });
  log.info('reloaded the config', { pools: config.pools.length, sinks: config.alerts.length });
}

/**
 * Replicas reload one after another, and one that is late may judge the watcher's new list by the old pools. So each asks
 * for a review, and the last leaves every pod right. If the table is away, it asks until that is back.
 */
async function followReload(deps: Deps, old: Config): Promise<void> {
  const earlier = fingerprintsOf(old);
  try {
    await startRecurringTasks(deps);
    if (!areSamePools(earlier, fingerprintsOf(deps.config))) await requestReview(deps, Object.keys(earlier));
  } catch (error) {
    deps.log.warn('cannot bring the table in step with the reload', {}, error);
    setTimeout(() => followReload(withNewestConfig(deps), old), 5 * SECOND).unref();
  }
}
