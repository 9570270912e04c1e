/** Finds the server name in the ClientHello with which a TLS connection begins (RFC 8446 and RFC 6066). */

const HANDSHAKE = 22;
const CLIENT_HELLO = 1;
const SERVER_NAME = 0;
/** The bytes are read again as more arrive, so a hello in thousands of records would be costly. */
const MAX_RECORDS = 16;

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
    const end = at + 9 + hello.readUInt16BE(at + 7);
    if (end > hello.length) throw new RangeError('the ClientHello is cut short');
    const name = hello.toString('latin1', at + 9, end);
    if (!/^[\w.-]{1,253}$/.test(name)) throw new RangeError('the server name is no host name');
    return { key: name.toLowerCase() };
  }
  return {};
}

/** The first handshake message, which may be spread over several records. What follows it is not looked at. */
function handshakeIn(bytes: Buffer): Buffer | undefined {
  let message = Buffer.alloc(0);
  for (let [at, records] = [0, 0]; at < bytes.length; records++) {
    if (!beginsLikeTls(bytes.subarray(at))) throw new RangeError('it is not TLS');
    if (records === MAX_RECORDS) throw new RangeError('the ClientHello is in too many pieces');
    if (at + 5 > bytes.length) break;
    const end = at + 5 + bytes.readUInt16BE(at + 3);
    message = Buffer.concat([message, bytes.subarray(at + 5, end)]);
    if ((message[0] ?? CLIENT_HELLO) !== CLIENT_HELLO) throw new RangeError('it is not a ClientHello');
    const length = message.length >= 4 ? 4 + message.readUIntBE(1, 3) : Infinity;
    if (length <= message.length) return message.subarray(4, length);
    at = end;
  }
  return undefined;
}
