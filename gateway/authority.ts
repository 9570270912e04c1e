import { performServerHandshake } from 'node:http2';
import { duplexPair } from 'node:stream';

/**
 * Reads the `:authority` of a client's first request, with Node's own server on a pipe in memory. `feed` takes all the
 * bytes so far.
 */
export function authorityReader(onResult: (result: { key?: string } | Error) => void) {
  const [near, far] = duplexPair();
  const session = performServerHandshake(far, { maxSessionMemory: 1 });
  for (const emitter of [near, far, session]) emitter.on('error', () => {});
  session.on('stream', (stream) => stream.on('error', () => {}));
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
