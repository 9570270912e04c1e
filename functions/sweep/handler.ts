import middy from '@middy/core';
import { LRUCache } from 'lru-cache';
import { hearsOfShortage } from '../../shared/domain/alerts/shortage.ts';
import { weekToReport } from '../../shared/domain/report/weekly.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { HOUR, SECOND } from '../../shared/lib/time.ts';
import type { Invocation } from '../../shared/ports/invocation.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { enqueue } from '../../shared/services/enqueue.ts';
import { measureHealth } from '../../shared/services/health.ts';
import { selfTroubles } from '../../shared/services/self-alerts.ts';
import { readSupply } from '../../shared/services/supply.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';
import type { Row } from '../../shared/store/query.ts';
import type { DueRecord } from '../../shared/store/store.ts';
import { rejudgeAfterReload } from './rejudge.ts';

/** sweep: asks again for whatever has fallen due. A record stays due until its work is done. */

const MAX_PER_SWEEP = 20_000;
const ASK_AGAIN_AFTER = 5 * SECOND;

/** `periodMs` is the time until the next sweep. Work that falls due before then is sent with a delay. */
export function createHandler(deps: Deps, periodMs: number) {
  const { store, clock } = deps;
  const askedAt = new LRUCache<string, number>({ max: 2 * MAX_PER_SWEEP });
  const isTimeToAsk = (key: string, after = Math.max(ASK_AGAIN_AFTER, periodMs * 0.9)) => {
    if (clock.monotonic() - (askedAt.get(key) ?? -Infinity) < after) return false;
    askedAt.set(key, clock.monotonic());
    return true;
  };

  let judgedBy = deps.config;
  let checkedRate: number | undefined;

  return middy<unknown, void, Error, Invocation>().handler(async (_, { signal }) => {
    const { config } = deps;
    const { maxPerMinute } = config.reaper;
    // A new rate shows at the first sweep after a start or a reload.
    if (checkedRate !== maxPerMinute && (await enqueue(deps, 'reap', { type: 'budget', id: SINGLETON_ID })))
      checkedRate = maxPerMinute;
    const due: Row<DueRecord>[] = [];
    for await (const row of store.dueBefore(clock.now() + periodMs).scan())
      if (
        (row.value.expiresAt ?? Infinity) > clock.now() &&
        isTimeToAsk(row.cursor) &&
        due.push(row) === MAX_PER_SWEEP
      )
        break;
    // What a full queue turned away comes first next time, so a long backlog starves nothing behind it.
    await forEachLimited(
      due,
      32,
      async ({ value, cursor }) => (await askFor(deps, value)) || askedAt.delete(cursor),
    );

    await measureHealth(deps);
    const inTrouble =
      deps.config.alerts.some(({ self }) => self) && Object.values(await selfTroubles(deps)).some(Boolean);
    if (inTrouble && isTimeToAsk('self')) await enqueue(deps, 'alerts', { type: 'self' });

    const wantsReport =
      deps.config.alerts.some(({ report }) => report) && weekToReport(clock.now()) !== undefined;
    if (wantsReport && isTimeToAsk('report', HOUR)) await enqueue(deps, 'alerts', { type: 'weekly-report' });

    const { pools, alerts } = config;
    const poolsWithMinimum = pools.filter((pool) => alerts.some((sink) => hearsOfShortage(sink, pool)));
    await forEachLimited(poolsWithMinimum, 8, async (pool) => {
      if (isTimeToAsk(`shortage ${pool.name}`) && (await readSupply(deps, pool))?.level === 'short')
        await enqueue(deps, 'alerts', { type: 'shortage', id: pool.name });
    });

    // It may take a minute, for which no timer should wait.
    if (judgedBy !== config)
      void rejudgeAfterReload(deps, judgedBy, signal).catch(
        (error) =>
          signal?.aborted || deps.log.warn('cannot judge the pods again after the reload', {}, error),
      );
    judgedBy = config;
  });
}

async function askFor(deps: Deps, { kind, id, dueAt }: DueRecord): Promise<boolean> {
  if (kind === 'pod' || kind === 'node' || kind === 'owner')
    return enqueue(deps, 'observations', { type: `recheck-${kind}`, id }, dueAt);
  if (kind === 'hour' || kind === 'suspects')
    return enqueue(deps, 'observations', { type: kind === 'hour' ? 'add-up' : 'review-nodes', id }, dueAt);
  if (kind === 'incident' || kind === 'delivery') return enqueue(deps, 'alerts', { type: kind, id }, dueAt);
  return kind === 'leases' && enqueue(deps, 'reap', { type: kind, id }, dueAt);
}
