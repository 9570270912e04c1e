import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** Windows tools also save UTF-16 with no byte-order mark. The first character is always ASCII. */
function unmarkedEncoding([first, second]: Uint8Array): string {
  if (first !== 0 && second === 0) return 'utf-16le';
  return first === 0 && second !== 0 ? 'utf-16be' : 'utf-8';
}

/** Decodes the chunks of a text that begins with `head`. It drops a byte-order mark, and ends lines in `\n`. */
export function chunkDecoder(head: Uint8Array): (bytes: Uint8Array, isLast: boolean) => string {
  const decoder = new TextDecoder(getBOMEncoding(head) ?? unmarkedEncoding(head));
  let held = '';
  return (bytes, isLast) => {
    const text = held + decoder.decode(bytes, { stream: !isLast });
    // A chunk may end between the two halves of a CRLF.
    held = !isLast && text.endsWith('\r') ? '\r' : '';
    return text.replace(/\r+\n?/g, '\n').slice(0, held ? -1 : undefined);
  };
}

export const decodeText = (bytes: Uint8Array): string => chunkDecoder(bytes)(bytes, true);
