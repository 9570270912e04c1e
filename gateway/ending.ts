import type { Client } from '../client/client.ts';
import { isOrderlyStop } from '../client/retry-policy.ts';
import type { Lease } from '../shared/contract.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Closing } from './context.ts';
import type { Relayed } from './relay.ts';

/** A connection often ends this long before Kubernetes reports the death. */
const DEATH_SHOWS_WITHIN = 4 * SECOND;

/** Says why a connection that had a pod ended. A process that crashes may close its sockets like one that is done. */
export async function explainEnd(client: Client, lease: Lease, relayed: Relayed): Promise<Closing> {
  const { fault, podEndedFirst } = relayed;
  const death = ({ pod, cause, summary }: Pick<Lease, 'pod' | 'cause' | 'summary'>): Closing => ({
    outcome: podEndedFirst && (cause?.exitCode === 0 || isOrderlyStop({ pod, cause })) ? 'closed' : 'broken',
    cause: cause?.kind,
    reason: summary ?? undefined,
  });
  if (lease.status === 'broken') return death(lease);
  if (!fault && !podEndedFirst) return { outcome: 'closed' };

  const { uid, restarts } = lease.pod;
  const answer = await client
    .wait(lease.pod, { for: 'stopped', uid, timeout: DEATH_SHOWS_WITHIN })
    .catch(() => undefined);
  const pod = answer?.pod;
  // A pod that is only terminating has a cause as well, and may close a connection as usual.
  if (pod?.cause && (fault || pod.stopped || pod.state !== 'terminating'))
    return death({ pod, cause: pod.cause, summary: pod.summary });
  if (pod && pod.restarts > restarts) return { outcome: 'broken', reason: 'Its main container restarted.' };
  return { outcome: fault ? 'broken' : 'closed', reason: fault };
}
