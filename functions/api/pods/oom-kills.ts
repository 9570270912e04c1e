import type { OomKills } from '../../../shared/contract.ts';
import type { PodRecord } from '../../../shared/domain/records/pod.ts';
import { limitHitBy } from '../../../shared/domain/report/memory-limit.ts';
import { iso } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';

const MAX_COUNTED = 1000;

/** How often the job of a pod that ran out of memory has died at that same limit. */
export async function oomKillsOf({ store }: Deps, record: PodRecord): Promise<OomKills | undefined> {
  const hit = limitHitBy(record);
  if (!hit) return undefined;
  const { rows } = await store.endings.atLimit(hit.key).page(undefined, MAX_COUNTED);
  const first = rows.at(-1);
  return first && { limit: hit.limit, count: rows.length, since: iso(first.value) };
}
