import { performServerHandshake } from 'node:http2';
import { duplexPair } from 'node:stream';
import { oneLine } from '../../../shared/lib/text.ts';
import { SECOND, sleep } from '../../../shared/lib/time.ts';
import type { Inbound } from './inbound.ts';

/** Where the gateway must understand HTTP/2, Node's own server does it, on a pipe in memory. */

function serverInMemory() {
  const [near, far] = duplexPair();
  const session = performServerHandshake(far, { maxSessionMemory: 1 });
  for (const emitter of [near, far, session]) emitter.on('error', () => {});
  session.on('stream', (stream) => stream.on('error', () => {}));
  return { near, session };
}

/** Reads the `:authority` of a client's first request. `feed` takes all the bytes so far. */
export function authorityReader(onResult: (result: { key?: string } | Error) => void) {
  const { near, session } = serverInMemory();
  session.once('stream', (_, headers) =>
    onResult({ key: headers[':authority']?.toLowerCase().replace(/:\d+$/, '').slice(0, 253) }),
  );
  session.once('close', () => onResult(new RangeError('it is not HTTP/2')));
  near.resume();
  let fed = 0;
  return {
    feed(bytes: Buffer): void {
      if (bytes.length > fed) near.write(bytes.subarray(fed));
      fed = bytes.length;
    },
    close: () => session.destroy(),
  };
}

/** Clients retry `unavailable` without showing it, so a pool that is full has a status of its own. */
export const GRPC_STATUS = { resourceExhausted: 8, unavailable: 14 } as const;

const ANSWERS_FOR = 2 * SECOND;

/** Fails every call of the client with this message, and then closes the connection. */
export async function failCalls(inbound: Inbound, status: number, message: string): Promise<void> {
  const { near, session } = serverInMemory();
  const headers = {
    'content-type': 'application/grpc',
    'grpc-status': status,
    'grpc-message': encodeURIComponent(oneLine(message)).replaceAll('%20', ' '),
  };
  session.on('stream', (stream) => stream.destroyed || stream.resume().respond(headers, { endStream: true }));
  const left = new AbortController();
  inbound.socket.once('close', () => left.abort());
  inbound.splice(near);
  await sleep(ANSWERS_FOR, left.signal);
  session.destroy();
}
