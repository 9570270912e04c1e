import { WAITS_ITS_TURN } from '../../shared/domain/reaping/budget.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { DAY } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { updatePod } from '../../shared/services/pods.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';

/** After a change of `reaper.maxPerMinute`, the pods that wait their turn ask again, and get places at the new rate. */
export async function requeueBacklog(deps: Deps): Promise<void> {
  const { store, config, clock } = deps;
  const { maxPerMinute } = config.reaper;
  const budget = await store.budget.get(SINGLETON_ID);
  if (!budget || budget.maxPerMinute === maxPerMinute) return;

  const uids: string[] = [];
  // The line may have been reset by a try that failed, so it is looked for a day ahead at least.
  for await (const { value } of store.dueBefore(Math.max(budget.lineEndsAt, clock.now()) + DAY).scan())
    if (value.kind === 'pod') uids.push(value.id);
  await store.budget.update(SINGLETON_ID, (latest = budget) => ({ ...latest, lineEndsAt: 0, answers: [] }));
  await forEachLimited(uids, 32, (uid) =>
    updatePod(deps, uid, (record) =>
      record.reap.delayed?.reason === WAITS_ITS_TURN
        ? { ...record, reap: { ...record.reap, delayed: undefined } }
        : record,
    ),
  );
  await store.budget.update(SINGLETON_ID, (latest = budget) => ({ ...latest, maxPerMinute }));
}
