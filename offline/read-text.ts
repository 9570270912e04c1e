import { open } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { messageOf } from '../shared/lib/errors.ts';
import { oneLine } from '../shared/lib/text.ts';
import { checkHeapForInput, InputError, MAX_BYTES, tooLarge } from './limits.ts';

const FAULTS: Record<string, string> = {
  ENOENT: 'does not exist. Check the path, or pass - to read standard input.',
  EISDIR: 'is a folder. Name one file, or join several: cat FOLDER/*.json | podvigil explain -f -',
  EACCES: 'may not be read. Check its permissions.',
};

export const nameOfInput = (file: string): string => (file === '-' ? 'Standard input' : oneLine(file));

export const readRawText = async (file: string): Promise<string> => legacyHookDecode(await readBytes(file));

/** The text of a file or of standard input, with `\n` for line endings, and no terminal's colours or Markdown's quote marks. */
export async function readText(file: string): Promise<string> {
  const text = (await readRawText(file)).replace(/\r+\n?/g, '\n');
  const plain = text.includes('\u001b') ? stripVTControlCharacters(text) : text;
  const unquoted = plain.replace(/^(?:> ?){1,4}/gm, '');
  return unquoted.includes('│') || unquoted.includes('`') ? withoutFrames(unquoted) : unquoted;
}

/** k9s draws a box round its views, and cuts a long line at the box's edge. In Markdown, each line may have its own backticks. */
const withoutFrames = (text: string) =>
  text
    .replace(/(?<=\S) │\n {0,4}│ (?=\S)(?![A-Z][\w -]{0,30}:\s|\S+ +(?:\S+ +)?[●Ⓕ])/g, '')
    .replace(
      /^( {0,4}(?:```)?)│ ?(.*)│(```)? *$/gm,
      (_, before, inner, after = '') => before + inner.trimEnd() + after,
    )
    .replace(/^ {0,4}[┌└]─.*$/gm, '')
    .replace(/^( {0,6})(?:```)?`([^`\n]+)`(```)? *$/gm, '$1$2$3');

async function readBytes(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let total = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : await openFile(file)) {
      total += chunk.length;
      if (total > MAX_BYTES) throw tooLarge();
      checkHeapForInput(total);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof InputError) throw error;
    const code = error instanceof Error && 'code' in error ? String(error.code) : messageOf(error);
    throw new InputError(FAULTS[code] ?? `cannot be read (${code}). Check the path.`);
  }
}

async function openFile(file: string) {
  const handle = await open(file);
  if ((await handle.stat()).size <= MAX_BYTES) return handle.createReadStream();
  await handle.close();
  throw tooLarge();
}
