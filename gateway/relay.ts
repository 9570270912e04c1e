import type { Socket } from 'node:net';
import { isOrderlyStop } from '../client/retry-policy.ts';
import type { Lease } from '../shared/contract.ts';
import { messageOf } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Inbound } from './inbound.ts';
import { isConnected, reset } from './kernel.ts';
import type { ReachedPod } from './route.ts';
import { watchForSilence } from './silence.ts';

/**
 * Carries bytes between a client and its pod. An end in order loses none, and any other end is passed on as a reset.
 *
 * Each direction ends by itself: a client may close its side and wait an hour for the answer, and a pod may be done
 * while a slow client has megabytes left to read. So a socket's `end` is only passed on, and its `close` decides what
 * becomes of the other. The lease is a third party, whose break may come before or after the pod's last bytes. The
 * timers are for a side that has no more to say and yet never closes, which would hold the lease for ever.
 */

/** How long a client may be idle after its pod has closed its side, and how long either side outlasts the other. */
const LINGER = 30 * SECOND;
/** How long a pod that has no more to say is given to close its side. */
const CLOSES_WITHIN = 2 * SECOND;

export interface Relayed {
  /** What went wrong on the pod's side. */
  fault?: string;
  podEndedFirst: boolean;
}

const closing = (socket: Socket) => socket.destroyed || new Promise((resolve) => socket.on('close', resolve));

const whenSent = (socket: Socket, then: () => void) =>
  socket.writableFinished ? then() : socket.once('finish', then);

function after(ms: number, unlessClosed: Socket, then: () => void): void {
  if (unlessClosed.destroyed) return;
  const timer = setTimeout(then, ms);
  unlessClosed.once('close', () => clearTimeout(timer));
}

const endedInOrder = (lease: Lease) =>
  isOrderlyStop(lease) || lease.pod.state === 'succeeded' || lease.cause?.exitCode === 0;

/** Resolves when both sockets are closed and the lease is released. */
export async function relay(
  inbound: Inbound,
  { held, release, server, address }: ReachedPod,
): Promise<Relayed> {
  const { socket: client } = inbound;
  const relayed: Relayed = { podEndedFirst: false };
  const resetBoth = () => [client, server].forEach(reset);

  server.on('error', (error) => {
    if (!server.readableEnded) relayed.fault = messageOf(error);
  });
  server.on('end', () => {
    relayed.podEndedFirst = !inbound.hasEnded;
    // Nothing more is read from the pod, so its keep-alive no longer tells whether it is there.
    whenSent(client, () => client.setTimeout(LINGER));
  });
  // A client that is held back by a slow pod is not idle.
  client.on('timeout', () =>
    server.writableNeedDrain && isConnected(client) ? client.setTimeout(LINGER) : client.destroy(),
  );
  server.on('close', () => {
    if (!server.readableEnded) return reset(client);
    // Closing a socket that has unread bytes would drop the ones that it has yet to deliver.
    inbound.discard();
    whenSent(client, () => after(LINGER, client, () => client.destroy()));
  });
  client.on('close', () => {
    if (!client.readableEnded) return reset(server);
    whenSent(server, () => server.destroy());
    // The pod may never read the last bytes of a client that has died.
    if (!client.writableFinished) after(LINGER, server, () => reset(server));
  });

  // A health check connects, says nothing and leaves, and the pod may never close its own side.
  const onClientEnd = () => client.bytesRead === 0 && resetIfQuiet();
  /** A pod that is held back by a slow client is not quiet. */
  const resetIfQuiet = (read = server.bytesRead): void =>
    after(CLOSES_WITHIN, server, () => {
      if (server.readableEnded) server.destroy();
      else if (server.bytesRead > read || client.writableNeedDrain) resetIfQuiet();
      else resetBoth();
    });
  const onBreak = () => {
    if (server.readableEnded) server.destroy();
    else if (endedInOrder(held.lease)) resetIfQuiet();
    else resetBoth();
  };

  watchForSilence(server, address);
  inbound.splice(server);
  if (client.destroyed) resetBoth();
  else if (client.readableEnded) onClientEnd();
  else client.on('end', onClientEnd);
  if (held.signal.aborted) onBreak();
  else held.signal.addEventListener('abort', onBreak);

  // The slot is free as soon as the pod is done, however slowly the client reads.
  await Promise.all([closing(client), Promise.resolve(closing(server)).then(release)]);
  return relayed;
}
