import { suits } from '../../../shared/domain/leases/line.ts';
import { currentPool } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { withNewestConfig } from '../../../shared/services/deps.ts';
import { ApiError } from '../http/problem.ts';
import type { Attempt, Taken } from '../line/wait-in-line.ts';
import { waitInLine } from '../line/wait-in-line.ts';
import type { Api } from '../pools/caches.ts';
import { isKnownListed, LISTED_WITHIN, notListed, untilListed } from '../pools/listed.ts';
import type { Waiting } from '../waiting/wait.ts';
import type { PickRequest, Take } from './search.ts';
import { Search } from './search.ts';

/** Leaves time to answer within API Gateway's limit, however many pods fail their live check. */
const GIVE_UP_AFTER = 26 * SECOND;

/** Stands in line, and searches the pool whenever it may be the request's turn. */
export async function pick<T extends Taken>(
  api: Api,
  pool: Pool,
  request: PickRequest,
  waiting: Waiting,
  take: Take<T>,
): Promise<T> {
  if (request.strategy === 'sticky' && request.key === undefined)
    throw new ApiError('invalid-request', 'The sticky strategy needs a key.');
  const { clock, metrics } = api;
  const giveUpAt = Math.min(clock.monotonic() + GIVE_UP_AFTER, waiting.endsBy + SECOND);

  const run: Attempt<T>['run'] = async (api, share) => {
    const search = async (api: Api) => {
      const began = clock.monotonic();
      const result = await new Search(
        api,
        currentPool(api.config, pool),
        request,
        take,
        await api.status.read(),
      ).run(share, giveUpAt);
      if ('taken' in result)
        metrics.observe('pick_seconds', (clock.monotonic() - began) / SECOND, { pool: pool.name });
      return result;
    };
    const wasListed = isKnownListed(currentPool(api.config, pool));
    const result = await search(api);
    if (wasListed || 'taken' in result || result.refusal.code !== 'no-pod-available') return result;

    // A pool that a reload has just added or changed is not called empty before the watcher has listed it.
    const isFull = (await api.poolCaches.pods(pool.name)).some(
      (pod) => pod.selectable && suits(request, pod),
    );
    const timeoutMs = request.wait > 0 || (isFull && pool.maxLeasesPerPod) ? 0 : LISTED_WITHIN;
    if (await untilListed(api, pool, request.namespace, timeoutMs, waiting))
      return search(withNewestConfig(api));
    return isFull ? result : { refusal: notListed(pool) };
  };

  try {
    const taken = await waitInLine(api, pool, request, waiting, { run });
    metrics.count('picks_total', { pool: pool.name, outcome: 'picked' });
    return taken;
  } catch (error) {
    if (error instanceof ApiError) metrics.count('picks_total', { pool: pool.name, outcome: error.code });
    throw error;
  }
}
