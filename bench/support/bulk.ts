import { connect, type Socket } from 'node:net';
import { DATA, frame, HEADER_LENGTH, HEADERS, PREFACE, SETTINGS } from '../../gateway/http2-frames.ts';
import { MINUTE } from '../../shared/lib/time.ts';

/** Transfers to and from `bulk-server`, in the frames of one gRPC call, with as little work at either end as can be. */

export const SINK = Buffer.alloc(2 ** 20);
const FRAMES = Buffer.alloc(2 ** 20, frame(DATA, 0, 1, Buffer.alloc(2 ** 14 - HEADER_LENGTH)));

export function sendFrames(socket: Socket, count: number): void {
  const block = FRAMES.subarray(0, count);
  socket.write(block, (error) => error || block.length === count || sendFrames(socket, count - block.length));
}

export type Verb = 'get' | 'put';

/** Resolves with the open socket once so many bytes have arrived. */
export const transfer = (port: number, verb: Verb, count: number) =>
  new Promise<Socket>((resolve, reject) => {
    let left = verb === 'get' ? count : 1;
    const callback = (length: number) => {
      // A gateway that is slow to get a lease first sends settings of its own.
      const hasSettings = socket.bytesRead === length && length >= HEADER_LENGTH && SINK[3] === SETTINGS;
      left -= hasSettings ? length - HEADER_LENGTH : length;
      if (left === 0) resolve(socket.setTimeout(0));
      return true;
    };
    const socket = connect({ host: '127.0.0.1', port, timeout: MINUTE, onread: { buffer: SINK, callback } });
    socket.on('error', reject).on('timeout', () => socket.destroy());
    socket.on('close', () => reject(new Error('a connection was closed')));
    socket.write(Buffer.concat([PREFACE, frame(HEADERS, 4, 1, Buffer.from(`${verb} ${count}\n`))]));
    if (verb === 'put') sendFrames(socket, count);
  });
