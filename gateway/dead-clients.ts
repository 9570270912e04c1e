import type { Socket } from 'node:net';
import { SECOND } from '../shared/lib/time.ts';
import { inodeOf, isConnected, readUnanswered } from './kernel.ts';

/**
 * Ends the connections of clients that have died unheard.
 *
 * Node hears of a reset or a failed keep-alive only as it reads or writes, and it reads neither from a client that has
 * closed its side nor from one that is held back. A client that was killed looks at first like one that has closed its
 * side and waits, but its host forgets the connection after a minute, and answers the next keep-alive with a reset.
 * Keep-alive in turn rests while bytes are on their way to the client, and TCP retransmits those for a quarter of an
 * hour. A client that is only slow still answers.
 */

const CHECK_EVERY = SECOND;
const COUNT_EVERY = 5 * SECOND;
const SILENT_FOR = 30 * SECOND;

/** A run of packets that have had no answer: when it was first seen, and its length then and now. */
export interface Silence {
  since: number;
  first: number;
  last: number;
}

/** A count that has fallen is of a new run, since an answer came between. */
export const silenceAfter = (before: Silence | undefined, count: number, now: number): Silence =>
  before && count >= before.last ? { ...before, last: count } : { since: now, first: count, last: count };

/** One lost packet proves nothing, however long the kernel takes to send the next. */
export const hasVanished = ({ since, first, last }: Silence, now: number): boolean =>
  last > first && now - since >= SILENT_FOR;

/** Returns the function that has a client watched for as long as its socket is open. */
export function watchForDeadClients(): (socket: Socket) => void {
  const inodes = new Map<Socket, number | undefined>();
  const silences = new WeakMap<Socket, Silence>();

  setInterval(() => {
    for (const socket of inodes.keys()) {
      const isUnread = socket.readableEnded || socket.isPaused();
      // Once the gateway has closed its own side, a connection may be over in good order, with bytes still to be read.
      if (isUnread && !socket.writableEnded && !isConnected(socket))
        socket.destroy(new Error('the client is gone'));
    }
  }, CHECK_EVERY).unref();

  const count = async () => {
    const unanswered = inodes.size > 0 ? await readUnanswered() : undefined;
    const now = performance.now();
    for (const [socket, inode] of inodes) {
      const packets = inode && unanswered?.get(inode);
      const silence = packets && silenceAfter(silences.get(socket), packets, now);
      if (!silence) silences.delete(socket);
      else if (hasVanished(silence, now)) socket.destroy(new Error('the client went silent'));
      else silences.set(socket, silence);
    }
    counting.refresh();
  };
  const counting = setTimeout(count, COUNT_EVERY).unref();

  return (socket) => {
    inodes.set(socket, inodeOf(socket));
    socket.on('close', () => inodes.delete(socket));
  };
}
