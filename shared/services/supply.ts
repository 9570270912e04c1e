import { type Supply, supplyOf } from '../domain/alerts/shortage.ts';
import { isCaughtUp, statusIn } from '../domain/freshness.ts';
import type { PodSummary } from '../domain/records/pod.ts';
import { covers } from '../domain/settings/pools.ts';
import type { Pool } from '../domain/settings/types.ts';
import type { Deps } from './deps.ts';

/** A healthy pool is read no further than its first few pods. */
const PAGE = 100;
const RECENTLY_GONE = 1000;

/** Whether a pool has its `minSelectable`. Undefined while the table cannot vouch for the answer. */
export async function readSupply({ store, status, clock }: Deps, pool: Pool): Promise<Supply | undefined> {
  const ofPool = statusIn(await status.read(), (namespace) => covers(pool, namespace));
  if (!isCaughtUp(ofPool, clock.now())) return undefined;

  const pods: PodSummary[] = [];
  let missing = pool.minSelectable ?? 0;
  for await (const { value } of store.pods.liveIn(pool.name).scan(undefined, PAGE)) {
    pods.push(value);
    if (value.selectable && --missing <= 0) return supplyOf(pool, pods);
  }
  const gone = await store.pods
    .goneSince(pool.name, clock.now() - pool.startTimeout)
    .page(undefined, RECENTLY_GONE);
  return supplyOf(pool, [...pods, ...gone.rows.map(({ value }) => value)]);
}
