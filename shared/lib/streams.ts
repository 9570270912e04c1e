import type { Readable } from 'node:stream';

/** Readers for streams that may never end. */

/** Stops reading once there are more than `maxBytes`. */
export async function readAtMost(stream: AsyncIterable<Buffer>, maxBytes: number) {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of stream) {
    parts.push(part);
    size += part.length;
    if (size > maxBytes) break;
  }
  return { text: Buffer.concat(parts).toString('utf8', 0, maxBytes), isWhole: size <= maxBytes };
}

/**
 * A whole body, or undefined for one of more than `maxBytes`, whose rest is left unread. It is for the paths that every
 * request takes, where an iterator over the stream would cost more than parsing the body does.
 */
export const readWhole = (stream: Readable, maxBytes: number): Promise<string | undefined> =>
  new Promise((resolve, reject) => {
    let parts: Buffer[] = [];
    let size = 0;
    stream.on('error', reject).on('end', () => {
      resolve(Buffer.concat(parts).toString());
      parts = [];
    });
    stream.on('data', (part: Buffer) => {
      size += part.length;
      if (size <= maxBytes) return void parts.push(part);
      stream.pause();
      resolve(undefined);
    });
  });

interface ReadLine {
  line: string;
  /** Why it has no line break. Only the last line can lack one. */
  cutBy?: 'end' | 'limit';
}

/** The lines that each chunk completes. Unlike readline, it gives up on a line that grows past `maxLength`. */
export async function* linesIn(text: AsyncIterable<string>, maxLength: number): AsyncGenerator<ReadLine[]> {
  let rest = '';
  for await (const chunk of text) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield lines.map((line) => ({ line: line.endsWith('\r') ? line.slice(0, -1) : line }));
    if (rest.length > maxLength) break;
  }
  if (rest) yield [{ line: rest, cutBy: rest.length > maxLength ? 'limit' : 'end' }];
}
