import type { Checkpoint } from '../../../shared/domain/records/watcher.ts';
import { currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { longPoll } from '../waits/long-poll.ts';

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

export function untilListed(
  deps: Deps,
  asked: Pool,
  namespace: string | undefined,
  options: { timeoutMs: number; signal: AbortSignal | undefined },
): Promise<boolean> {
  const { watcher } = deps.store;
  return longPoll(deps, options, async (listen) => {
    listen(watcher.channel(SINGLETON_ID));
    const checkpoint = (await watcher.get(SINGLETON_ID))?.checkpoint;
    const pool = currentPool(deps.config, asked);
    if (hasListed(checkpoint, pool)) listed.add(pool);
    const value = hasListed(checkpoint, pool, namespace);
    return { value, done: value };
  });
}
