import { open } from 'node:fs/promises';
import { encodingOf } from '../../../shared/lib/decode-text.ts';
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
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let held = '';
  for await (const bytes of withWholeHead(readBytes(file))) {
    decoder ??= decoderFor(bytes);
    const text = held + decoder.decode(bytes, { stream: true });
    // A chunk may end between the two halves of a CRLF.
    held = text.endsWith('\r') ? '\r' : '';
    yield tidy(held ? text.slice(0, -1) : text);
  }
  yield tidy(held + (decoder?.decode() ?? ''));
}

/** Files that were joined with `cat` have a byte-order mark each. */
const tidy = (text: string) => text.replace(/\r\r?\n?/g, '\n').replaceAll('\ufeff', '');

function decoderFor(head: Buffer) {
  const magic = head.toString('hex', 0, 4);
  if (/^(1f8b|504b0304|28b52ffd|fd377a58)/.test(magic))
    throw new InputError('is compressed. Unpack it first, as in: gunzip -c FILE | podvigil explain -f -');
  const encoding = encodingOf(head);
  if (new TextDecoder(encoding).decode(head.subarray(0, HEAD_BYTES)).includes('\0'))
    throw new InputError(`is not UTF-8 or UTF-16 text. ${SAVE_AGAIN}`);
  return new TextDecoder(encoding);
}

/** A pipe may hand over its first bytes one at a time. */
async function* withWholeHead(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let head: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes: Buffer = head ? Buffer.concat([head, chunk]) : chunk;
    head = head && bytes.length < HEAD_BYTES ? bytes : undefined;
    if (!head) yield bytes;
  }
  if (head?.length) yield head;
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
