import type { Socket } from 'node:net';
import { isOrderlyStop } from '../client/retry-policy.ts';
import type { Lease } from '../shared/contract.ts';
import { messageOf } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Calls } from './calls.ts';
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
 *
 * A gRPC client whose pod stops between two frames, with calls open, gets neither an end nor a reset here.
 */

/** How long a client may be idle after its pod has closed its side, and how long either side outlasts the other. */
const LINGER = 30 * SECOND;
/** How long a pod may leave unread what is left of an upload, once both sides have closed in order. */
const READS_ON_WITHIN = 90 * SECOND;
/** How long a pod that has no more to say is given to close its side. */
const CLOSES_WITHIN = 2 * SECOND;

export interface Relayed {
  /** What went wrong on the pod's side. */
  fault?: string;
  podEndedFirst: boolean;
  /** The client's side was left open, for these to be ended. */
  unanswered?: Calls;
}

const whenSent = (socket: Socket, then: () => void) =>
  socket.writableFinished ? then() : socket.once('finish', then);

function after(ms: number, unlessClosed: Socket, then: () => void): void {
  if (unlessClosed.destroyed) return;
  const timer = setTimeout(then, ms);
  unlessClosed.once('close', () => clearTimeout(timer));
}

const endedInOrder = (lease: Lease) =>
  isOrderlyStop(lease) || lease.pod.state === 'succeeded' || lease.cause?.exitCode === 0;

/** Resolves when the pod's socket is closed. */
export async function relay(
  inbound: Inbound,
  { held, outbound, address }: ReachedPod,
  calls: Calls | undefined,
): Promise<Relayed> {
  const [client, server] = [inbound.socket, outbound.socket];
  const relayed: Relayed = { podEndedFirst: false };
  const unfinished = () => (inbound.hasEnded ? undefined : calls?.unfinished);

  server.on('error', (error) => {
    if (!server.readableEnded) relayed.fault = messageOf(error);
  });
  server.on('end', () => {
    relayed.podEndedFirst = !inbound.hasEnded;
    if (unfinished()) return void server.destroy();
    outbound.end();
    // Nothing more is read from the pod, so its keep-alive no longer tells whether it is there.
    whenSent(client, () => client.setTimeout(LINGER));
  });
  // A client that is held back by a slow pod is not idle.
  client.on('timeout', () =>
    server.writableLength > 0 && isConnected(client) ? client.setTimeout(LINGER) : client.destroy(),
  );
  server.on('close', () => {
    if (!outbound.isEnded && unfinished() === 'calls') relayed.unanswered = calls;
    else if (!outbound.isEnded) return reset(client);
    whenSent(client, () => after(LINGER, client, () => client.destroy()));
  });
  client.on('close', () => {
    if (!client.readableEnded) return reset(server);
    whenSent(server, () => server.destroy());
    // The pod may never read the last bytes of a client that has died.
    if (client.writableFinished) resetIfStalled();
    else after(LINGER, server, () => reset(server));
  });
  const resetIfStalled = (passed = inbound.passed): void =>
    after(READS_ON_WITHIN, server, () => (inbound.passed > passed ? resetIfStalled() : reset(server)));

  const onClientEnd = () => {
    inbound.end();
    // A health check connects, says nothing and leaves, and the pod may never close its own side.
    if (client.bytesRead === 0) resetIfQuiet();
  };
  /** A pod that is held back by a slow client is not quiet. */
  const resetIfQuiet = (read = server.bytesRead): void =>
    after(CLOSES_WITHIN, server, () => {
      if (server.readableEnded) server.destroy();
      else if (server.bytesRead > read || outbound.isHeldBack) resetIfQuiet();
      else reset(server);
    });
  const onBreak = () => {
    if (server.readableEnded) server.destroy();
    else if (endedInOrder(held.lease)) resetIfQuiet();
    else reset(server);
  };

  watchForSilence(server, address);
  inbound.sendTo(server);
  outbound.sendTo(client);
  if (client.destroyed) reset(server);
  else if (client.readableEnded) onClientEnd();
  else client.on('end', onClientEnd);
  if (held.signal.aborted) onBreak();
  else held.signal.addEventListener('abort', onBreak);

  await new Promise((resolve) => server.on('close', resolve));
  return relayed;
}
