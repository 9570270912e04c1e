import { open } from 'node:fs/promises';
import { chunkDecoder, decodeText } from '../../../shared/lib/decode-text.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { InputError, MAX_BYTES, SAVE_AGAIN, tooLarge } from './limits.ts';

const CHUNK_BYTES = 256 * 1024;
/** Enough to tell the encoding, and a table from YAML. */
const HEAD_BYTES = 4096;

const FAULTS: Record<string, string> = {
  ENOENT: 'does not exist. Check the path, or pass - to read standard input.',
  EISDIR: 'is a folder. Name one file, or join several: cat FOLDER/*.json | podvigil explain -f -',
  EACCES: 'may not be read. Check its permissions.',
};

/** The text of a file or of standard input, in chunks, with no byte-order mark and `\n` for line endings. */
export async function* readText(file: string): AsyncGenerator<string> {
  let decode: ReturnType<typeof chunkDecoder> | undefined;
  const take = (bytes: Buffer, isLast: boolean) => {
    decode ??= decoderFor(bytes);
    // Files that were joined with `cat` have a byte-order mark each.
    return decode(bytes, isLast).replaceAll('\ufeff', '');
  };
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of readBytes(file)) {
    held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    // A pipe may hand over its bytes one at a time.
    if (held.length < HEAD_BYTES) continue;
    yield take(held, false);
    held = Buffer.alloc(0);
  }
  yield take(held, true);
}

function decoderFor(head: Buffer) {
  if (/^(1f8b|504b0304|28b52ffd|fd377a58)/.test(head.toString('hex', 0, 4)))
    throw new InputError('is compressed. Unpack it first, as in: gunzip -c FILE | podvigil explain -f -');
  if (decodeText(head.subarray(0, HEAD_BYTES)).includes('\0'))
    throw new InputError(`is not UTF-8 or UTF-16 text. ${SAVE_AGAIN}`);
  return chunkDecoder(head);
}

async function* readBytes(file: string): AsyncGenerator<Buffer> {
  let total = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : await openFile(file)) {
      total += chunk.length;
      if (total > MAX_BYTES) throw tooLarge();
      yield chunk;
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    const code = error instanceof Error && 'code' in error ? String(error.code) : messageOf(error);
    throw new InputError(FAULTS[code] ?? `cannot be read (${code}). Check the path.`);
  }
}

async function openFile(file: string) {
  const handle = await open(file);
  if ((await handle.stat()).size <= MAX_BYTES) return handle.createReadStream({ highWaterMark: CHUNK_BYTES });
  await handle.close();
  throw tooLarge();
}
