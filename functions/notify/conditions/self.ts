/** What is wrong with podvigil itself. */

import { isCaughtUp } from '../../../shared/domain/freshness.ts';
import { pauseOf } from '../../../shared/domain/pauses.ts';
import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { plural, truncate } from '../../../shared/lib/text.ts';
import { isoOrNull, SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { readReaperState } from '../../../shared/services/pauses.ts';
import type { AlertCondition } from './condition.ts';

interface Part {
  reason: string;
  hint: string;
  /** One sentence, if it is in trouble. */
  trouble(deps: Deps): Promise<string | undefined>;
}

const PARTS: Record<string, Part> = {
  watcher: {
    reason: 'WatcherLostCluster',
    hint: 'Check the API server, the network and the credentials: podvigil doctor',
    async trouble({ status: cache, config, clock }) {
      const status = await cache.read();
      const isTooLongAgo = (time = status.firstHeartbeatAt) =>
        time !== undefined && clock.now() - time > config.staleAfter;
      if (!isCaughtUp(status, clock.now()) && isTooLongAgo(status.contactAt))
        return `The watcher has lost the cluster: it has been out of touch since ${isoOrNull(status.contactAt ?? status.firstHeartbeatAt)}.`;
      const behind = (status.behind ?? []).flatMap(({ namespace, contactAt }) =>
        isTooLongAgo(contactAt) ? namespace : [],
      );
      if (behind.length === 0) return undefined;
      return `The watcher cannot follow ${plural(behind.length, 'namespace')}: ${truncate(behind.join(', '), 200)}.`;
    },
  },
  reaper: {
    reason: 'ReapingPaused',
    hint: 'Dead pods are kept meanwhile. The breaker ends by itself; podvigil reap resume ends a pause by an operator.',
    async trouble(deps) {
      const reaping = deps.config.pools.filter(({ reap }) => reap.mode === 'on');
      const reaper = reaping.length > 0 && (await readReaperState(deps));
      return reaper ? reaping.map(({ name }) => pauseOf(reaper, name)).find(Boolean) : undefined;
    },
  },
  config: {
    reason: 'ConfigRefused',
    hint: 'Mend the file; podvigil config check says what is wrong with it.',
    trouble: async ({ liveConfig: { error } }) =>
      error && `A new config was refused, and the old one stays: ${truncate(error, 300)}`,
  },
};

export const self: AlertCondition = {
  about: 'podvigil itself',
  checkEveryMs: 5 * SECOND,
  subjects: () => Object.keys(PARTS),
  wantedBy: (sink) => sink.self,
  describe: (part) => ({
    key: [part],
    pool: null,
    scope: `podvigil's ${part}`,
    cause: toCause({ kind: 'unknown', by: 'podvigil', reason: PARTS[part]?.reason }),
  }),
  async check(deps, part) {
    const summary = await PARTS[part]?.trouble(deps);
    const cause = summary ? { ...self.describe(part).cause, message: summary } : undefined;
    return { ongoing: summary !== undefined, words: { summary, cause, hint: PARTS[part]?.hint } };
  },
};
