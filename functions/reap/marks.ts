import { CLIENTS_RETURN_WITHIN } from '../../shared/domain/leases/entries.ts';
import { claimOn } from '../../shared/domain/leases/marks.ts';
import type { PodRecord } from '../../shared/domain/records/pod.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readPodLive } from '../../shared/services/live-read.ts';
import { markPod } from '../../shared/services/marks.ts';
import { reportLiveRead } from '../../shared/services/verdicts.ts';

const RETRY_AFTER = 15 * SECOND;

/** The task for a pod whose record shows other marks than it should bear. */
export async function mendMarks(deps: Deps, uid: string, { facts }: PodRecord): Promise<number | undefined> {
  // If the table has lost the pod's leases, their holders are about to ask for them again.
  const holdersReturnBy = deps.upSince() + CLIENTS_RETURN_WITHIN;
  const isClaimed = claimOn(facts.newest?.pod, (await deps.installation()).id) !== undefined;
  if (isClaimed && deps.clock.now() < holdersReturnBy && !(await deps.store.slots.get(uid)))
    return holdersReturnBy;

  if (!(await markPod(deps, uid))) return deps.clock.now() + RETRY_AFTER;
  // The task is done once the record shows the marks, and the watcher may be away or no longer follow this pod.
  await reportLiveRead(deps, facts, await readPodLive(deps, facts));
  return undefined;
}
