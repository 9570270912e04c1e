import type { ReviewRecord } from '../../shared/domain/records/watcher.ts';
import { deathOf } from '../../shared/domain/report/ending.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { judgePods } from '../../shared/services/pods.ts';
import { storeEnding } from '../../shared/services/report.ts';
import { isUntouched } from '../../shared/services/tasks.ts';
import { claimUnclaimedMarks, uncountedDeaths } from '../../shared/store/migrations/finish-1.ts';

const PAGE = 200;

/** Judges one page of the pods that exist, and is due again at once until it has been through them all. */
export async function reviewPods(deps: Deps, id: string, record: ReviewRecord): Promise<number | undefined> {
  const { store, clock } = deps;
  const [pool = null, ...others] = record.pools;
  const { rows, next } = await store.pods.liveIn(pool).page(record.after, PAGE);
  const uids = rows.map((row) => row.id);
  await judgePods(deps, uids);
  await claimUnclaimedMarks(store, deps.cluster, (await deps.installation()).id, uids, clock.now());

  const pools = next === undefined ? others : record.pools;
  if (pools.length === 0)
    for await (const { at, pod } of uncountedDeaths(store))
      await storeEnding(deps, pod.uid, { death: deathOf(pod, { at: Date.parse(at), ms: 0 }) });
  const dueAt = pools.length > 0 ? clock.now() : undefined;
  await store.review.update(id, (latest) =>
    isUntouched(latest, record) ? { ...record, pools, after: next, dueAt } : undefined,
  );
  return dueAt;
}
