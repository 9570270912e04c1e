import { fstatSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { type OnReadOpts, Socket } from 'node:net';

/** What the kernel knows of a TCP connection, and Node has no public way to ask. It holds with or without TLS. */

interface Internals {
  _handle?: {
    fd: number;
    bytesWritten: number;
    writeQueueSize: number;
    getpeername(address: object): number;
  } | null;
  /** The TCP socket beneath a TLS one. */
  _parent?: Socket | null;
}

const tcpOf = (socket: Socket & Internals): Socket & Internals => socket._parent ?? socket;

/** False after a reset or a failed keep-alive, and also once both sides have closed. `remoteAddress` is only a copy. */
export const isConnected = (socket: Socket): boolean => tcpOf(socket)._handle?.getpeername({}) === 0;

/** A plain close would let the peer take half an answer for all of it. A socket that is being shut down has no reset. */
export function reset(socket: Socket): void {
  if (!socket.destroyed && !socket.writableEnded) tcpOf(socket).resetAndDestroy();
  else socket.destroy();
}

/**
 * A server has no `onread` option, so a connection that it accepted paused is moved to a socket that has one. The first
 * socket is left open and empty, since the server counts its connections by those.
 */
export function withOnRead(accepted: Socket & Internals, onread: OnReadOpts): Socket {
  const options = { handle: accepted._handle, onread, allowHalfOpen: true };
  accepted._handle = null;
  return new Socket(options).on('close', () => accepted.destroy());
}

/** The socket's name in Linux's tables. */
export function inodeOf(socket: Socket): number | undefined {
  const fd = tcpOf(socket)._handle?.fd ?? -1;
  return fd < 0 ? undefined : fstatSync(fd).ino;
}

export function givenToKernel(socket: Socket): number {
  const { bytesWritten = 0, writeQueueSize = 0 } = tcpOf(socket)._handle ?? {};
  return bytesWritten - writeQueueSize;
}

/** A socket that waits for its peer. */
export interface Waiting {
  /** How many retransmissions and probes in a row have had no answer. */
  unanswered: number;
  /** The bytes that cannot be sent, since the peer reads none. */
  behindShutWindow: number | undefined;
}

const PROBING = '04';
/** The columns `tx_queue`, `tr`, `retrnsmt`, `timeout` and `inode`, of the rows that probe or lack an answer. */
const WAITING = / (\w{8}):\w{8} (?!0[^4]:\w{8} 0{8} +\d+ +0 )(\d\d):\w{8} (\w{8}) +\d+ +(\d+) (\d+) /g;

/** By inode. Only Linux tells. */
export async function readWaiting(): Promise<Map<number, Waiting>> {
  const tables = ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'latin1').catch(() => ''));
  return waitingIn((await Promise.all(tables)).join(''));
}

export const waitingIn = (table: string): Map<number, Waiting> =>
  new Map(
    Array.from(table.matchAll(WAITING), ([, queued = '', timer, retransmissions = '', probes, inode]) => [
      Number(inode),
      {
        unanswered: Number.parseInt(retransmissions, 16) + Number(probes),
        behindShutWindow: timer === PROBING ? Number.parseInt(queued, 16) : undefined,
      },
    ]),
  );
