import type { SocketMessage } from '../../shared/contract.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import type { Ring } from '../../shared/ports/queue.ts';
import type { Deps } from '../../shared/services/deps.ts';

/** Posts "look again". A failure is not tried again: its client asks by itself before the queue would repeat it. */
export async function postRings({ sockets, log }: Deps, { to }: Ring): Promise<void> {
  const bySocket = new Map<string, string[]>();
  for (const { socket, waiter } of to) bySocket.set(socket, [...(bySocket.get(socket) ?? []), waiter]);
  await forEachLimited([...bySocket], 25, async ([socket, ring]) =>
    sockets?.post(socket, JSON.stringify({ ring } satisfies SocketMessage)),
  ).catch((error) => log.warn('cannot ring a socket', {}, error));
}
