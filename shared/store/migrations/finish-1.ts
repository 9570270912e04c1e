/** What format 1 left that no single record can put right. The review of the pods runs both. */

import type { HistoryEntry } from '../../contract.ts';
import { BUSY_LABEL, CLAIM_PREFIX } from '../../domain/facts/marks.ts';
import { resourceVersionOf } from '../../domain/facts/project-common.ts';
import { podRefOf } from '../../domain/facts/project-pod.ts';
import { CLAIM_LASTS, formatClaim } from '../../domain/leases/marks.ts';
import type { HistoryRecord } from '../../domain/records/history.ts';
import { isOver } from '../../domain/verdict/outcome.ts';
import { hasKubeStatus } from '../../lib/errors.ts';
import { object, string } from '../../lib/json.ts';
import type { Cluster } from '../../ports/cluster.ts';
import type { Store } from '../store.ts';

/** Its marks did not say whose they were. They were listed here, and confirmed with the second. */
const LISTED_IN = 'podvigil.dev/protected';
const CONFIRMED_IN = 'podvigil.dev/busy-confirmed';

/** Claims the marks that the table says this installation put on these pods. */
export async function claimUnclaimedMarks(
  store: Store,
  cluster: Cluster,
  installation: string,
  uids: string[],
  now: number,
): Promise<void> {
  for (const { pod, hasUnclaimedMarks, leasedSince = 0 } of await store.slots.getMany(uids)) {
    if (!hasUnclaimedMarks) continue;
    const raw = await cluster.getPod(pod.namespace, pod.name);
    if (raw && podRefOf(raw).uid === pod.uid) {
      const [labels, annotations] = [
        object(object(raw.metadata).labels),
        object(object(raw.metadata).annotations),
      ];
      const keys = [
        ...(BUSY_LABEL in labels ? [BUSY_LABEL] : []),
        ...(string(annotations[LISTED_IN])?.split(',') ?? []),
      ];
      const claim = {
        [CLAIM_PREFIX + installation]: formatClaim({ since: leasedSince, lapsesAt: now + CLAIM_LASTS, keys }),
      };
      if (LISTED_IN in annotations || CONFIRMED_IN in annotations)
        await cluster
          .patchPod(pod, resourceVersionOf(raw), {
            annotations: { ...claim, [LISTED_IN]: null, [CONFIRMED_IN]: null },
          })
          .catch((error) => hasKubeStatus(error, 403, 404) || Promise.reject(error));
    }
    await store.slots.update(pod.uid, (slots) => slots && { ...slots, hasUnclaimedMarks: undefined });
  }
}

/** The earliest history was written before deaths had records. Yields the first entry of each pod that died then. */
export async function* uncountedDeaths(store: Store): AsyncGenerator<HistoryEntry> {
  for await (const { id } of store.history.since(undefined, false).scan(undefined, 100)) {
    const entry: (HistoryRecord & { mayLackDeath?: true }) | undefined = await store.history.get(id);
    if (!entry) continue;
    if (!entry.mayLackDeath) return;
    const { uid, pool, state, cause } = entry.pod;
    if (
      entry.event === 'state' &&
      pool !== null &&
      (isOver(state) || state === 'lost') &&
      cause?.kind !== 'completed' &&
      cause?.kind !== 'deleted' &&
      !(await store.endings.get(uid))
    )
      yield entry;
  }
}
