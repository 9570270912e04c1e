import { SECOND } from '../shared/lib/time.ts';
import type { Inbound } from './inbound.ts';
import { givenToKernel, inodeOf, isConnected, readWaiting } from './kernel.ts';

/**
 * Ends the connections of clients that have died unheard.
 *
 * Node hears of a reset or a failed keep-alive only as it reads or writes, and it reads neither from a client that has
 * closed its side nor from one that is held back. A client that was killed looks at first like one that has closed its
 * side and waits, but its host forgets the connection after a minute, and answers the next keep-alive with a reset.
 * Keep-alive in turn rests while bytes are on their way to the client, and TCP retransmits those for a quarter of an
 * hour. A client that is only slow still answers.
 *
 * A client that was killed in mid-upload closes its side behind bytes that its host goes on offering for minutes, just
 * as for a live one. So an upload that nobody takes is read ahead, to its end if it has one.
 *
 * Two stalls cannot be told from a death in time: an upload that is too large for that, and a download that has stopped
 * being read, whose client TCP soon probes only every two minutes. Such a client keeps its connection, and its lease is
 * left to run out until its bytes move again.
 */

const CHECK_EVERY = SECOND;
const COUNT_EVERY = 5 * SECOND;
const SILENT_FOR = 30 * SECOND;
/** This, the host's minute, a keep-alive and the relay's linger are less than two minutes together. */
const READ_AHEAD_AFTER = 10 * SECOND;
/** So are this, a count and the lease's ttl. */
const IN_DOUBT_AFTER = 45 * SECOND;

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

interface Watched {
  inode: number | undefined;
  silence?: Silence;
  /** While its window is shut, the bytes that it has taken. */
  taken?: number;
  /** The bytes that have been passed on in either direction, and for how long more have waited in vain. */
  moved: number;
  stalledFor: number;
}

function check(client: Inbound, watched: Watched): void {
  const { socket, isHeldBack } = client;
  const isBlocked = isHeldBack || watched.taken !== undefined;
  const moved = isBlocked ? client.passed + (watched.taken ?? socket.bytesWritten) : -1;
  watched.stalledFor = isBlocked && moved === watched.moved ? watched.stalledFor + CHECK_EVERY : 0;
  watched.moved = moved;
  client.onDoubt?.(watched.stalledFor >= IN_DOUBT_AFTER);
  // Once the gateway has closed its own side, a connection may be over in good order, with bytes still to be read.
  if ((socket.readableEnded || isHeldBack) && !socket.writableEnded && !isConnected(socket))
    socket.destroy(new Error('the client is gone'));
  else if (isHeldBack && watched.stalledFor === READ_AHEAD_AFTER) client.readAhead();
}

/** Returns the function that has a client watched for as long as its socket is open. */
export function watchForDeadClients(): (client: Inbound) => void {
  const clients = new Map<Inbound, Watched>();

  setInterval(() => clients.forEach((watched, client) => void check(client, watched)), CHECK_EVERY).unref();

  const count = async () => {
    const waiting = clients.size > 0 ? await readWaiting() : undefined;
    const now = performance.now();
    for (const [{ socket }, watched] of clients) {
      const { unanswered, behindShutWindow } = waiting?.get(watched.inode ?? 0) ?? {};
      watched.taken = behindShutWindow && givenToKernel(socket) - behindShutWindow;
      watched.silence = unanswered ? silenceAfter(watched.silence, unanswered, now) : undefined;
      if (watched.silence && hasVanished(watched.silence, now))
        socket.destroy(new Error('the client went silent'));
    }
    counting.refresh();
  };
  const counting = setTimeout(count, COUNT_EVERY).unref();

  return (client) => {
    clients.set(client, { inode: inodeOf(client.socket), moved: -1, stalledFor: 0 });
    client.socket.on('close', () => clients.delete(client));
  };
}
