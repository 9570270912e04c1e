import { hearsOfShortage } from '../../../shared/domain/alerts/shortage.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import { toCause } from '../../../shared/domain/verdict/cause.ts';
import { digest } from '../../../shared/lib/digest.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { selfTroubles } from '../../../shared/services/self-alerts.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { ensureIncident } from './incidents.ts';

/** Begins the incidents that have no pods: those about podvigil itself, and those about a whole pool. */

export async function raiseSelfAlerts(deps: Deps): Promise<void> {
  const troubles = await selfTroubles(deps);
  for (const [self, reason] of [
    ['watcher', 'WatcherLostCluster'],
    ['reaper', 'ReapingPaused'],
  ] as const) {
    const summary = troubles[self];
    if (!summary) continue;
    const cause = toCause({ kind: 'unknown', by: 'podvigil', reason, message: summary });
    const subject = { pool: null, scope: `podvigil's ${self}`, cause, summary, self };
    for (const sink of deps.config.alerts.filter((each) => each.self))
      await ensureIncident(deps, digest(sink.name, self), sink, subject);
  }
}

/** The sweep has seen the pool short. Whether it stays so is for the incident's own checks to say. */
export async function raiseShortage(deps: Deps, name: string): Promise<void> {
  const pool = poolNamed(deps.config, name);
  const subject = {
    pool: name,
    scope: `pool ${name}`,
    cause: toCause({ kind: 'unknown', by: 'podvigil', reason: 'TooFewSelectablePods' }),
    summary: `Pool ${name} has too few selectable pods.`,
    shortage: true,
  } as const;
  for (const sink of deps.config.alerts.filter((each) => pool && hearsOfShortage(each, pool)))
    await ensureIncident(deps, digest(sink.name, name, 'shortage'), sink, subject);
}

export async function raiseSuspects(deps: Deps): Promise<void> {
  const { nodes = {} } = (await deps.store.suspects.get(SINGLETON_ID)) ?? {};
  for (const sink of deps.config.alerts.filter(({ suspects }) => suspects))
    for (const [suspect, summary] of Object.entries(nodes))
      await ensureIncident(deps, digest(sink.name, 'suspect', suspect), sink, {
        pool: null,
        scope: `node ${suspect}`,
        cause: toCause({ kind: 'node-fault', reason: 'Suspect' }),
        summary,
        suspect,
      });
}
