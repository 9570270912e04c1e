import type { Client } from '../client/client.ts';
import { isOrderlyStop } from '../client/retry-policy.ts';
import type { Lease } from '../shared/contract.ts';
import { podName } from '../shared/lib/terminal.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
import type { Closing } from './context.ts';
import { endCalls } from './grpc.ts';
import type { Inbound } from './inbound.ts';
import type { Relayed } from './relay.ts';
import type { ReachedPod } from './route.ts';

/** A connection often ends this long before Kubernetes reports the death. */
const DEATH_SHOWS_WITHIN = 4 * SECOND;
/** How much longer it is worth waiting when a client is to be told. */
const LEASE_BREAKS_WITHIN = 6 * SECOND;

/** Gives the lease back as soon as the pod is done, however slowly the client reads, and tells who is still waiting why. */
export async function finish(
  client: Client,
  inbound: Inbound,
  { held, release, outbound }: ReachedPod,
  relayed: Relayed,
): Promise<Closing> {
  const { unanswered } = relayed;
  if (unanswered) {
    // A container that was killed may be running again by the time it is reported. Only its lease then says why it broke.
    await sleep(LEASE_BREAKS_WITHIN, AbortSignal.any([held.signal, inbound.leaving()]));
    if (!inbound.hasEnded) relayed.fault ??= 'the pod closed the connection with calls open';
  }
  await release();
  const end = await explainEnd(client, held.lease, relayed);
  if (unanswered) {
    const why = end.reason === relayed.fault ? `Kubernetes shows no cause (${end.reason}).` : end.reason;
    await endCalls(inbound, outbound, unanswered, `podvigil: Lost pod ${podName(held.lease.pod)}. ${why}`);
  }
  return end;
}

/** Says why a connection that had a pod ended. A process that crashes may close its sockets like one that is done. */
async function explainEnd(client: Client, lease: Lease, relayed: Relayed): Promise<Closing> {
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
