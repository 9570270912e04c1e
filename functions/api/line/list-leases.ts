import * as z from 'zod';
import type { LeaseListing, ListedLease } from '../../../shared/contract.ts';
import { isLive, leaseId, listedKey } from '../../../shared/domain/leases/entries.ts';
import { leaseStatus } from '../../../shared/domain/leases/status.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { whileLeased } from '../../../shared/domain/verdict/outcome.ts';
import { compareText } from '../../../shared/lib/text.ts';
import { iso } from '../../../shared/lib/time.ts';
import { leasesIn } from '../../../shared/services/leases.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin, token, toToken } from '../http/inputs.ts';
import { fitting } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';
import { waitingWithin } from './demand.ts';

/** A lease's place in the listing: that of its pod, and its key. */
const place = z.strictObject({ pod: z.string().max(100), key: z.string() });
type Place = z.output<typeof place>;

/** The last lease and the last ticket that were listed. */
export const leaseCursor = token(z.strictObject({ lease: place.optional(), ticket: z.int() })).optional();

interface Request extends Narrowing {
  limit: number;
  cursor?: z.output<typeof leaseCursor>;
}

/** The leased pods with their places: first those that take no new work, whose leases may be in trouble. */
async function leasedPods({ poolCaches }: Api, { name }: Pool) {
  const [counts, pods] = await Promise.all([
    poolCaches.of(name).leaseCounts.read(true),
    poolCaches.pods(name, true),
  ]);
  const well = new Set(pods.flatMap(({ uid, selectable }) => (selectable ? uid : [])));
  return [...counts.keys()]
    .map((uid) => ({ uid, pod: `${Number(well.has(uid))} ${uid}` }))
    .sort((a, b) => compareText(a.pod, b.pod));
}

/** Pod by pod, until it has more than `limit`. */
async function readLeases(api: Api, pool: Pool, request: Request, mayEnd: boolean) {
  const from = request.cursor?.lease;
  const found: { place: Place; lease: ListedLease }[] = [];
  for (const { uid, pod } of await leasedPods(api, pool)) {
    if (from && compareText(pod, from.pod) < 0) continue;
    const [slots, current] = await Promise.all([api.store.slots.get(uid), currentVerdict(api, uid, 'never')]);
    if (!slots || !current || !isWithin(request, current.verdict)) continue;
    const leases = [...(await leasesIn(api, slots))].map(([key, lease]) => [listedKey(key), lease] as const);
    for (const [key, lease] of leases.sort(([a], [b]) => compareText(a, b))) {
      const wasListed = pod === from?.pod && compareText(key, from.key) <= 0;
      if (wasListed || !isLive(lease, api.clock.now())) continue;
      found.push({
        place: { pod, key },
        lease: {
          id: mayEnd ? leaseId(uid, key) : undefined,
          holder: lease.holder ?? null,
          key: lease.key ?? null,
          status: leaseStatus(lease, pool.name, current.record, current).status,
          grantedAt: iso(lease.grantedAt),
          pod: whileLeased(current.verdict),
        },
      });
    }
    if (found.length > request.limit) break;
  }
  return found;
}

/** One page of the leases, and one of the line. */
export async function listLeases(
  api: Api,
  pool: Pool,
  request: Request,
  mayEnd: boolean,
): Promise<LeaseListing> {
  const { limit, cursor = { ticket: 0 } } = request;
  const found = await readLeases(api, pool, request, mayEnd);
  const line = waitingWithin(await api.poolCaches.lineOf(pool).read(true), pool, request).filter(
    ({ number }) => number > cursor.ticket,
  );
  const leases = fitting(found.slice(0, limit).map(({ lease }) => lease));
  const waiting = line.slice(0, limit);
  const truncated = found.length > leases.length || line.length > limit;
  const last = {
    lease: found[leases.length - 1]?.place ?? request.cursor?.lease,
    ticket: waiting.at(-1)?.number ?? cursor.ticket,
  };
  return {
    leases: leases.sort((a, b) => Date.parse(a.grantedAt) - Date.parse(b.grantedAt)),
    waiting: waiting.map(({ holder = null, since }) => ({ holder, since: iso(since) })),
    truncated,
    cursor: truncated ? toToken(last) : null,
  };
}
