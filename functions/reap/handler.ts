import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer, unknownTask } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { tidyLeases } from '../../shared/services/leases.ts';
import { ownerExplainer } from './explain-on-owner.ts';
import { reap } from './reap.ts';
import { requeueBacklog } from './requeue.ts';

/** reap: saves a failed pod's log, explains it on its owner, deletes the dead, and clears up after expired leases. */
export function createHandler(deps: Deps): QueueHandler {
  const explainOnOwner = ownerExplainer(deps);
  return consumer(deps, 'reap', ({ type, id }) => {
    // The log goes first, since its pod may be about to go.
    if (type === 'reap') return reap(deps, id).then(() => explainOnOwner(id));
    if (type === 'budget') return requeueBacklog(deps);
    return type === 'leases' ? tidyLeases(deps, id) : unknownTask(type);
  });
}
