/** What an earlier lease of the same work gives a request for the same pod. */

import { isLive, keptUntil, leaseId, partsOfLeaseId } from '../../../shared/domain/leases/entries.ts';
import { claimOn } from '../../../shared/domain/leases/marks.ts';
import type { PodRecord } from '../../../shared/domain/records/pod.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import { findLease } from '../../../shared/services/leases.ts';
import type { Api } from '../pools/caches.ts';
import type { Resumed } from './grant.ts';
import { successorOf } from './grant.ts';

/** How long a holder may be away, once it could have been heard, and still go on where it was. */
const RESUMES_WITHIN = 5 * MINUTE;

export interface Rejoin {
  /** Work that is already on the pod goes on there, whatever drains. */
  passesDrain: boolean;
  /** It also takes its slot back ahead of the line. */
  resumed?: Resumed;
}

const NOTHING: Rejoin = { passesDrain: false };

export async function checkRejoin(api: Api, id: string | undefined, { facts }: PodRecord): Promise<Rejoin> {
  const { uid, key } = partsOfLeaseId(id ?? '') ?? {};
  if (!key || uid !== facts.uid) return NOTHING;
  const [earlier, successor] = await Promise.all(
    [key, successorOf(key)].map((each) => findLease(api, leaseId(uid, each))),
  );
  const now = api.clock.now();
  if (earlier?.broken || earlier?.ended === 'released' || successor?.ended || successor?.broken)
    return NOTHING;
  if (isLive(earlier, now)) return { passesDrain: true };
  if (earlier) {
    const isInTime = now < keptUntil(earlier.expiresAt, earlier.grantedAt, api.upSince()) + RESUMES_WITHIN;
    return isInTime ? { passesDrain: true, resumed: { key, entry: earlier } } : NOTHING;
  }

  // No id can be checked against a table that was lost. The pod's claim then shows that it was leased before this one began.
  const { id: installation, createdAt } = await api.installation();
  const since = claimOn(facts.newest?.pod, installation)?.since ?? Infinity;
  return since < createdAt && now < createdAt + RESUMES_WITHIN
    ? { passesDrain: true, resumed: { key, leasedSince: since } }
    : NOTHING;
}
