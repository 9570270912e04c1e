import type { Checkpoint } from '../../../shared/domain/records/watcher.ts';
import { currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { ApiError } from '../http/problem.ts';
import { holding } from '../waiting/hold.ts';
import type { Waiting } from '../waiting/wait.ts';

/** Whether the watcher has listed a pool's pods. Just after a change of the config, an empty pool proves nothing. */

/** Each config has `Pool` objects of its own, so a reload starts this anew. */
const listed = new WeakSet<Pool>();

export const isKnownListed = (pool: Pool): boolean => listed.has(pool);

/** Before the first checkpoint, the heartbeats say all that there is to say. */
function hasListed(checkpoint: Checkpoint | undefined, pool: Pool, only?: string): boolean {
  if (!checkpoint) return true;
  const { pools, positions } = checkpoint;
  const isFollowed = (namespace: string) =>
    `pods/${namespace}` in positions || namespace !== (only ?? namespace);
  return (
    pools[pool.name] === pool.fingerprint &&
    ('pods/*' in positions || [pool.namespaces].flat().every(isFollowed))
  );
}

export const LISTED_WITHIN = 5 * SECOND;

/** It is short, so the request is held whatever its client can do. */
export const untilListed = (
  deps: Deps,
  asked: Pool,
  namespace: string | undefined,
  timeoutMs: number,
  { signal, endsBy }: Waiting,
): Promise<boolean> =>
  holding(signal, endsBy).until(deps, {
    timeoutMs,
    async look({ config, store }, listen) {
      listen(store.watcher.channel(SINGLETON_ID));
      const checkpoint = (await store.watcher.get(SINGLETON_ID))?.checkpoint;
      const pool = currentPool(config, asked);
      if (hasListed(checkpoint, pool)) listed.add(pool);
      const value = hasListed(checkpoint, pool, namespace);
      return { value, done: value };
    },
  });

export const notListed = ({ name }: Pool): ApiError =>
  new ApiError('stale', `podvigil has not listed the pods of pool ${name} yet.`);
