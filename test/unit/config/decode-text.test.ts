import { expect, it } from 'vitest';
import { chunkDecoder, decodeText } from '../../../shared/lib/decode-text.ts';

const TEXT = 'a: é\r\nb: 🙂\r\r\nc\rd\r';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

it.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a mark', Buffer.from(`\ufeff${TEXT}`)],
  ['UTF-16', utf16(TEXT)],
  ['UTF-16 with a mark', utf16(`\ufeff${TEXT}`)],
  ['big-endian UTF-16', utf16(TEXT).swap16()],
  ['big-endian UTF-16 with a mark', utf16(`\ufeff${TEXT}`).swap16()],
])('decodes %s, whole or cut at any byte', (_, bytes) => {
  const expected = 'a: é\nb: 🙂\nc\nd\n';
  expect(decodeText(bytes)).toBe(expected);
  for (let cut = 0; cut <= bytes.length; cut++) {
    const decode = chunkDecoder(bytes);
    expect(decode(bytes.subarray(0, cut), false) + decode(bytes.subarray(cut), true)).toBe(expected);
  }
});
