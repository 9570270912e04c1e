import { LRUCache } from 'lru-cache';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { IngestBarrier, Snapshot } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';

const MAX_CHECKED = 200;
/** One observation that never arrives must not keep the whole table in doubt. */
const GIVE_UP_AFTER = 15 * SECOND;

/**
 * SQS lets a heartbeat overtake the backlog before it, and a pod that became ready long ago would then be called
 * stuck. So after a gap the watcher first looks for its latest snapshots in the table.
 */
export function sqsBarrier(clock: Clock): IngestBarrier {
  const latest = new LRUCache<string, Snapshot>({ max: MAX_CHECKED });
  return {
    repeatListAfterMs: MINUTE,
    track: (snapshot) => latest.set(snapshot.type === 'pod' ? snapshot.ref.uid : snapshot.name, snapshot),
    async wait(unstored, signal) {
      let awaited = [...latest.values()];
      const deadline = clock.monotonic() + GIVE_UP_AFTER;
      for (let pause = 20; !signal.aborted && clock.monotonic() < deadline; pause *= 1.5) {
        awaited = await unstored(awaited);
        if (awaited.length === 0) break;
        await clock.sleep(Math.min(pause, SECOND), signal);
      }
      latest.clear();
    },
  };
}
