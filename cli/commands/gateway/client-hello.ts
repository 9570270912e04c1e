/** Finds the server name in the ClientHello with which a TLS connection begins (RFC 8446 and RFC 6066). */

const HANDSHAKE = 22;
const CLIENT_HELLO = 1;
const SERVER_NAME = 0;

export const beginsLikeTls = (bytes: Buffer): boolean => bytes[0] === HANDSHAKE && (bytes[1] ?? 3) === 3;

/** Undefined while more bytes are needed. A hello with no name gives no `key`. Throws on anything but a ClientHello. */
export function serverNameIn(bytes: Buffer): { key?: string } | undefined {
  const hello = handshakeIn(bytes);
  if (!hello) return undefined;
  // Past the version and the random, then the session id, the ciphers and the compressions.
  let at = 34;
  for (const lengthBytes of [1, 2, 1]) at += lengthBytes + hello.readUIntBE(at, lengthBytes);
  if (at > hello.length) throw new RangeError('the ClientHello is cut short');
  for (at += 2; at < hello.length; at += 4 + hello.readUInt16BE(at + 2)) {
    if (hello.readUInt16BE(at) !== SERVER_NAME) continue;
    const name = hello.toString('latin1', at + 9, at + 9 + hello.readUInt16BE(at + 7));
    if (!/^[\w.-]{1,253}$/.test(name)) throw new RangeError('the server name is no host name');
    return { key: name.toLowerCase() };
  }
  return {};
}

/** The first handshake message, which may be spread over several records. */
function handshakeIn(bytes: Buffer): Buffer | undefined {
  const parts: Buffer[] = [];
  for (let at = 0; at < bytes.length; ) {
    if (!beginsLikeTls(bytes.subarray(at))) break;
    if (at + 5 > bytes.length) return undefined;
    const end = at + 5 + bytes.readUInt16BE(at + 3);
    parts.push(bytes.subarray(at + 5, end));
    at = end;
    if (at >= bytes.length) return messageIn(Buffer.concat(parts));
  }
  const message = messageIn(Buffer.concat(parts));
  if (message || bytes.length === 0) return message;
  throw new RangeError('it is not TLS');
}

function messageIn(bytes: Buffer): Buffer | undefined {
  if ((bytes[0] ?? CLIENT_HELLO) !== CLIENT_HELLO) throw new RangeError('it is not a ClientHello');
  const end = bytes.length >= 4 ? 4 + bytes.readUIntBE(1, 3) : Infinity;
  return end <= bytes.length ? bytes.subarray(4, end) : undefined;
}
