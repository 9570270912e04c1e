import { TLSSocket } from 'node:tls';
import { SECOND, sleep } from '../shared/lib/time.ts';
import { authorityReader } from './authority.ts';
import { serverNameIn } from './client-hello.ts';
import { beginsLikeHttp2 } from './http2-frames.ts';
import type { Inbound } from './inbound.ts';
import type { GatewayFlags } from './settings.ts';

/** Finds a connection's key. */

const MAX_BYTES = 64 * 1024;
const KEY_WITHIN = 10 * SECOND;

export const sourceOf = ({ socket }: Inbound): string => (socket.remoteAddress ?? '').replace(/^::ffff:/, '');

/** Throws if the key must be read from the stream, and the client sends something else, too much or too late. */
export async function keyOf(inbound: Inbound, { key, keyFrom }: GatewayFlags): Promise<string | undefined> {
  const { socket } = inbound;
  if (keyFrom === 'source') return sourceOf(inbound);
  if (keyFrom === 'sni' && socket instanceof TLSSocket)
    return (socket.servername || undefined)?.toLowerCase();
  if (keyFrom === 'sni') return readKey(inbound, () => serverNameIn(inbound.peek()));
  return keyFrom === 'authority' ? authorityOf(inbound) : key;
}

async function authorityOf(inbound: Inbound): Promise<string | undefined> {
  let result: { key?: string } | Error | undefined;
  const answered = new AbortController();
  const reader = authorityReader((found) => {
    result ??= found;
    answered.abort();
  });
  const read = () => {
    if (result instanceof Error) throw result;
    if (!beginsLikeHttp2(inbound.opening)) throw new RangeError('it is not HTTP/2');
    // A gRPC client sends no request before it has the server's settings.
    inbound.hold();
    if (inbound.speaksHttp2) reader.feed(inbound.peek());
    return result;
  };
  return readKey(inbound, read, answered.signal).finally(reader.close);
}

async function readKey(inbound: Inbound, read: () => { key?: string } | undefined, also?: AbortSignal) {
  for (const deadline = performance.now() + KEY_WITHIN; ; ) {
    const changed = inbound.nextChange();
    const found = read();
    if (found) return found.key;
    if (inbound.hasEnded) throw new RangeError('the client left');
    if (inbound.peek().length > MAX_BYTES) throw new RangeError('none is in the first 64 KB');
    if (performance.now() >= deadline) throw new RangeError('none came within 10 s');
    await sleep(deadline - performance.now(), also ? AbortSignal.any([changed, also]) : changed);
  }
}
