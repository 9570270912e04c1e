import middy from '@middy/core';
import { LRUCache } from 'lru-cache';
import { selfTroubles } from '../../shared/alerts/self.ts';
import { forEachLimited } from '../../shared/concurrency.ts';
import type { Deps, Invocation } from '../../shared/deps.ts';
import { measureHealth } from '../../shared/health.ts';
import { nudge } from '../../shared/queue/nudge.ts';
import { PARTITIONS } from '../../shared/store/filings.ts';
import type { Found } from '../../shared/store/store.ts';
import { sortableTime } from '../../shared/store/table.ts';
import { SECOND } from '../../shared/time.ts';

/** sweep: asks again for whatever has fallen due. It writes nothing; a record stays due until its work is done. */

const MOST_PER_SWEEP = 20_000;
const ASK_AGAIN_AFTER = 5 * SECOND;

/** `periodMs` is the time until the next sweep. Work that falls due before then is sent with a delay. */
export function createHandler(deps: Deps, periodMs: number) {
  const { store, clock } = deps;
  const askedAt = new LRUCache<string, number>({ max: 2 * MOST_PER_SWEEP });
  const isTimeToAsk = (key: string) => {
    if (clock.now() - (askedAt.get(key) ?? -Infinity) < Math.max(ASK_AGAIN_AFTER, periodMs * 0.9))
      return false;
    askedAt.set(key, clock.now());
    return true;
  };

  return middy<unknown, void, Error, Invocation>(async () => {
    const due: Found<undefined>[] = [];
    for await (const entry of store.scan('due', PARTITIONS.due, {
      below: sortableTime(clock.now() + periodMs),
    })) {
      if (isTimeToAsk(entry.sort) && due.push(entry) === MOST_PER_SWEEP) break;
    }
    // What a full queue turned away comes first next time, so a long backlog starves nothing behind it.
    await forEachLimited(due, 32, async (entry) => (await askFor(deps, entry)) || askedAt.delete(entry.sort));

    await measureHealth(deps);
    const inTrouble =
      deps.config.alerts.some(({ self }) => self) && Object.values(await selfTroubles(deps)).some(Boolean);
    if (inTrouble && isTimeToAsk('self')) await nudge(deps, 'alerts', { type: 'self' });
  });
}

async function askFor(deps: Deps, { kind, id, sort }: Found<undefined>): Promise<boolean> {
  const dueAt = Number.parseInt(sort, 10);
  if (kind === 'pod' || kind === 'node')
    return nudge(deps, 'observations', { type: `recheck-${kind}`, id }, dueAt);
  if (kind === 'incident' || kind === 'delivery') return nudge(deps, 'alerts', { type: kind, id }, dueAt);
  return kind === 'leases' && nudge(deps, 'reap', { type: kind, id }, dueAt);
}
