import { isCaughtUp } from '../domain/freshness.ts';
import { pauseOf } from '../domain/pauses.ts';
import type { IncidentRecord } from '../domain/records/alert.ts';
import { plural, truncate } from '../lib/text.ts';
import { iso } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { readReaperState } from './pauses.ts';

export type SelfTroubles = Partial<Record<NonNullable<IncidentRecord['self']>, string>>;

/** What is wrong with podvigil itself, a sentence for each. */
export async function selfTroubles(deps: Deps): Promise<SelfTroubles> {
  const { config, clock } = deps;
  const { error } = deps.liveConfig;
  const [status, reaper] = await Promise.all([deps.status.read(), readReaperState(deps)]);
  const lastHeard = status.contactAt ?? status.firstBeatAt;
  const lost =
    lastHeard !== undefined &&
    !isCaughtUp(status, clock.now()) &&
    clock.now() - lastHeard > config.staleAfter;
  const behind = (status.behind ?? [])
    .filter(({ contactAt = status.firstBeatAt ?? 0 }) => clock.now() - contactAt > config.staleAfter)
    .map(({ namespace }) => namespace);
  const partly =
    behind.length > 0
      ? `The watcher cannot follow ${plural(behind.length, 'namespace')}: ${truncate(behind.join(', '), 200)}.`
      : undefined;
  return {
    watcher: lost
      ? `The watcher has lost the cluster: it has been out of touch since ${iso(lastHeard)}.`
      : partly,
    reaper: config.pools
      .filter(({ reap }) => reap.mode === 'on')
      .map(({ name }) => pauseOf(reaper, name))
      .find(Boolean),
    config: error && `A new config was refused, and the old one stays: ${truncate(error, 300)}`,
  };
}
