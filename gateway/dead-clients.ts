import { SECOND } from '../shared/lib/time.ts';
import type { Flow } from './flow.ts';
import { inodeOf, isConnected, readUnanswered } from './kernel.ts';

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
 * as for a live one. So an upload that nobody takes is read ahead, to its end if it has one. One that is too large for
 * that can never be told from a dead client's, and gets a deadline.
 */

const CHECK_EVERY = SECOND;
const COUNT_EVERY = 5 * SECOND;
const SILENT_FOR = 30 * SECOND;
/** This, the host's minute, a keep-alive and the relay's linger are less than two minutes together. */
const READ_AHEAD_AFTER = 10 * SECOND;
const STALLED_FOR = 110 * SECOND;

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
  /** The bytes that have been passed on in either direction, and for how long it has been held back with no more. */
  moved: number;
  stalledFor: number;
}

function check(client: Flow, watched: Watched): void {
  const { socket, isHeldBack } = client;
  const moved = isHeldBack ? client.passed + socket.bytesWritten : -1;
  watched.stalledFor = isHeldBack && moved === watched.moved ? watched.stalledFor + CHECK_EVERY : 0;
  watched.moved = moved;
  // Once the gateway has closed its own side, a connection may be over in good order, with bytes still to be read.
  if ((socket.readableEnded || isHeldBack) && !socket.writableEnded && !isConnected(socket))
    socket.destroy(new Error('the client is gone'));
  else if (watched.stalledFor === READ_AHEAD_AFTER) client.readAhead();
  else if (watched.stalledFor >= STALLED_FOR)
    socket.destroy(new Error('nothing took its upload for 110 s, and it is too large to keep'));
}

/** Returns the function that has a client watched for as long as its socket is open. */
export function watchForDeadClients(): (client: Flow) => void {
  const clients = new Map<Flow, Watched>();

  setInterval(() => clients.forEach((watched, client) => void check(client, watched)), CHECK_EVERY).unref();

  const count = async () => {
    const unanswered = clients.size > 0 ? await readUnanswered() : undefined;
    const now = performance.now();
    for (const [{ socket }, watched] of clients) {
      const packets = watched.inode && unanswered?.get(watched.inode);
      watched.silence = packets ? silenceAfter(watched.silence, packets, now) : undefined;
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
