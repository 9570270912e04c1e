import type { SocketMessage } from '../../shared/contract.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import type { QueueHandler } from '../../shared/ports/invocation.ts';
import type { Ring } from '../../shared/ports/queue.ts';
import { consumer } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { offerSlots } from '../../shared/services/rings.ts';
import { deliver } from './delivery/deliver.ts';
import { sinkLimiter } from './delivery/sink-limiter.ts';
import { checkIncident, raiseConditions } from './incidents/incidents.ts';
import { routeNotifications } from './route.ts';
import { sendWeeklyReports } from './weekly-report.ts';

/** notify: turns the pods' notifications into incidents and stored alerts, and delivers those at least once. It also rings sockets. */
export function createHandler(deps: Deps): QueueHandler {
  const limiter = sinkLimiter(deps.clock);
  return consumer(
    deps,
    'alerts',
    {
      notifications: routeNotifications,
      incident: checkIncident,
      delivery: (deps, id, delivery) => deliver(deps, limiter, id, delivery),
      conditions: raiseConditions,
      'weekly-report': sendWeeklyReports,
    },
    { ring: postRings, offer: offerSlots },
  );
}

/** Posts "look again". A failure is not tried again: its client asks by itself before the queue would repeat it. */
async function postRings({ sockets, log }: Deps, { to }: Ring): Promise<void> {
  const bySocket = new Map<string, string[]>();
  for (const { socket, waiter } of to) bySocket.set(socket, [...(bySocket.get(socket) ?? []), waiter]);
  await forEachLimited([...bySocket], 25, async ([socket, ring]) =>
    sockets?.post(socket, JSON.stringify({ ring } satisfies SocketMessage)),
  ).catch((error) => log.warn('cannot ring a socket', {}, error));
}
