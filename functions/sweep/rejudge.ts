import { areSamePools, fingerprintsOf } from '../../shared/domain/settings/pools.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { enqueue } from '../../shared/services/enqueue.ts';
import { recheckPod } from '../../shared/services/pods.ts';

/**
 * Replicas reload one after another, and one that was late may have judged the watcher's new list by the old pools.
 * So each judges every pod again, and the last to reload leaves them all right.
 */
export async function rejudgeAfterReload(deps: Deps, old: Config, signal?: AbortSignal): Promise<void> {
  const [before, after] = [fingerprintsOf(old), fingerprintsOf(deps.config)];
  if (areSamePools(before, after)) return;
  const uids: string[] = [];
  for (const pool of [...Object.keys({ ...before, ...after }), null])
    for await (const { id } of deps.store.pods.liveIn(pool).scan()) uids.push(id);
  await forEachLimited(
    uids,
    16,
    async (uid) =>
      signal?.aborted ||
      recheckPod(deps, uid).catch(() => enqueue(deps, 'observations', { type: 'recheck-pod', id: uid })),
  );
}
