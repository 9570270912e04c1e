import { maskSecrets } from '../../shared/domain/secrets/mask.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import { messageOf, UsageError } from '../../shared/lib/errors.ts';
import { isSameJson } from '../../shared/lib/json.ts';
import { oneLine, truncate } from '../../shared/lib/text.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { forgetRemovedSeries } from '../../shared/services/health.ts';

const MAX_ERROR_LENGTH = 1000;

/** Puts the config that `read` gives in force. If that throws, the old one stays. */
export function reloadConfig(deps: Deps, read: () => Config): void {
  const { liveConfig, log, metrics } = deps;
  let config: Config;
  try {
    config = read();
    if (config.cluster !== deps.config.cluster)
      throw new UsageError('cluster: every record is stored under this name, so a change takes a restart');
    // It may be all that keeps strangers out, and the start is where that is checked.
    if (deps.config.audience && !config.audience)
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
  if (liveConfig.error === undefined && isSameJson(config, deps.config)) return;
  liveConfig.error = undefined;
  liveConfig.replace(config);
  forgetRemovedSeries(deps);
  metrics.count('config_reloads_total', { outcome: 'applied' });
  log.info('reloaded the config', { pools: config.pools.length, sinks: config.alerts.length });
}
