import { withEntries } from '../../shared/domain/leases/entries.ts';
import { poolNamed } from '../../shared/domain/settings/pools.ts';
import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer, unknownTask } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { syncProtection } from '../../shared/services/protection.ts';
import { reap } from './reap.ts';
import { requeueBacklog } from './requeue.ts';

/** reap: saves a failed pod's log, deletes the dead, and clears up after leases that expired. */
export const createHandler = (deps: Deps): QueueHandler =>
  consumer(deps, 'reap', ({ type, id }) => {
    if (type === 'reap') return reap(deps, id);
    if (type === 'budget') return requeueBacklog(deps);
    return type === 'leases' ? tidyLeases(deps, id) : unknownTask(type);
  });

async function tidyLeases(deps: Deps, uid: string): Promise<void> {
  const { after } = await deps.store.leases.update(uid, (record) => {
    const now = deps.clock.now();
    if (!record || Object.values(record.holds).every(({ expiresAt }) => expiresAt > now)) return undefined;
    return withEntries(record, record.holds, poolNamed(deps.config, record.pool)?.protect ?? false, now);
  });
  if (after?.protection === 'owed') await syncProtection(deps, after);
}
