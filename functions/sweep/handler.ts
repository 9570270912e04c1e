import middy from '@middy/core';
import { LRUCache } from 'lru-cache';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { sortableTime } from '../../shared/ports/table.ts';
import type { Deps, Invocation } from '../../shared/services/deps.ts';
import { enqueue } from '../../shared/services/enqueue.ts';
import { measureHealth } from '../../shared/services/health.ts';
import { selfTroubles } from '../../shared/services/self-alerts.ts';
import { PARTITIONS } from '../../shared/store/indexes.ts';
import type { IndexEntry } from '../../shared/store/store.ts';

/** sweep: asks again for whatever has fallen due. It writes nothing; a record stays due until its work is done. */

const MAX_PER_SWEEP = 20_000;
const ASK_AGAIN_AFTER = 5 * SECOND;

/** `periodMs` is the time until the next sweep. Work that falls due before then is sent with a delay. */
export function createHandler(deps: Deps, periodMs: number) {
  const { store, clock } = deps;
  const askedAt = new LRUCache<string, number>({ max: 2 * MAX_PER_SWEEP });
  const isTimeToAsk = (key: string) => {
    if (clock.now() - (askedAt.get(key) ?? -Infinity) < Math.max(ASK_AGAIN_AFTER, periodMs * 0.9))
      return false;
    askedAt.set(key, clock.now());
    return true;
  };

  return middy<unknown, void, Error, Invocation>(async () => {
    const due: IndexEntry<undefined>[] = [];
    for await (const entry of store.scan('due', PARTITIONS.due, {
      below: sortableTime(clock.now() + periodMs),
    })) {
      if (isTimeToAsk(entry.sort) && due.push(entry) === MAX_PER_SWEEP) break;
    }
    // What a full queue turned away comes first next time, so a long backlog starves nothing behind it.
    await forEachLimited(due, 32, async (entry) => (await askFor(deps, entry)) || askedAt.delete(entry.sort));

    await measureHealth(deps);
    const inTrouble =
      deps.config.alerts.some(({ self }) => self) && Object.values(await selfTroubles(deps)).some(Boolean);
    if (inTrouble && isTimeToAsk('self')) await enqueue(deps, 'alerts', { type: 'self' });
  });
}

async function askFor(deps: Deps, { kind, id, sort }: IndexEntry<undefined>): Promise<boolean> {
  const dueAt = Number.parseInt(sort, 10);
  if (kind === 'pod' || kind === 'node')
    return enqueue(deps, 'observations', { type: `recheck-${kind}`, id }, dueAt);
  if (kind === 'incident' || kind === 'delivery') return enqueue(deps, 'alerts', { type: kind, id }, dueAt);
  return kind === 'leases' && enqueue(deps, 'reap', { type: kind, id }, dueAt);
}
