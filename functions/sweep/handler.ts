/** sweep: asks again for whatever has fallen due. A record stays due until its work is done. */

import middy from '@middy/core';
import { LRUCache } from 'lru-cache';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { Invocation } from '../../shared/ports/invocation.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { withNewestConfig } from '../../shared/services/deps.ts';
import { measureHealth } from '../../shared/services/health.ts';
import { schedule, taskForKind } from '../../shared/services/tasks.ts';
import type { Row } from '../../shared/store/query.ts';
import type { DueRecord } from '../../shared/store/store.ts';

const MAX_PER_SWEEP = 20_000;
const ASK_AGAIN_AFTER = 5 * SECOND;

/** `periodMs` is the time until the next sweep. Work that falls due before then is sent with a delay. */
export function createHandler(deps: Deps, periodMs: number) {
  const { store, clock } = deps;
  const askedAt = new LRUCache<string, number>({ max: 2 * MAX_PER_SWEEP });
  const isTimeToAsk = ({ cursor, value }: Row<DueRecord>) =>
    (value.expiresAt ?? Infinity) > clock.now() &&
    clock.monotonic() - (askedAt.get(cursor) ?? -Infinity) >= Math.max(ASK_AGAIN_AFTER, periodMs * 0.9);

  return middy<unknown, void, Error, Invocation>().handler(async () => {
    const due: Row<DueRecord>[] = [];
    for await (const row of store.dueBefore(clock.now() + periodMs).scan())
      if (isTimeToAsk(row) && due.push(row) === MAX_PER_SWEEP) break;
    const now = clock.monotonic();
    await forEachLimited(due, 32, async ({ cursor, value: { kind, id, dueAt } }) => {
      const type = taskForKind(store, kind);
      // What a full queue turned away comes first next time, so a long backlog starves nothing behind it.
      if (type && (await schedule(deps, type, id, dueAt))) askedAt.set(cursor, now);
    });
    await measureHealth(withNewestConfig(deps));
  });
}
