import { performServerHandshake } from 'node:http2';
import { duplexPair } from 'node:stream';
import { oneLine, truncate } from '../shared/lib/text.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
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
    onResult({ key: headers[':authority']?.toLowerCase().replace(/:\d+$/, '').slice(0, 253) || undefined }),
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

/** Clients retry `unavailable` without showing it, so this stands for an outage of the service too. */
const RESOURCE_EXHAUSTED = 8;
const ANSWERS_FOR = 2 * SECOND;

/** Fails every call of the client with this message, for a short while. */
export async function failCalls(inbound: Inbound, message: string): Promise<void> {
  // A refusal may come before the client's first bytes.
  if (inbound.bytes.length === 0 && !inbound.hasEnded) await sleep(ANSWERS_FOR, inbound.nextChange());
  if (!inbound.speaksHttp2 || inbound.hasEnded) return;
  const { near, session } = serverInMemory();
  const headers = {
    'content-type': 'application/grpc',
    'grpc-status': RESOURCE_EXHAUSTED,
    'grpc-message': encodeURIComponent(truncate(oneLine(message), 1000)).replaceAll('%20', ' '),
  };
  session.on('stream', (stream) => stream.destroyed || stream.resume().respond(headers, { endStream: true }));
  const left = new AbortController();
  inbound.socket.once('close', () => left.abort());
  inbound.splice(near);
  await sleep(ANSWERS_FOR, left.signal);
  session.destroy();
}
