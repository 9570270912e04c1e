import { stripVTControlCharacters } from 'node:util';
import { MAX_OBJECT_LENGTH, tooLong } from '../limits.ts';
import { lineBreaksIn } from '../parsed.ts';

/** No pattern looks further ahead than this. */
const WINDOW = 4096;

/** Drops a terminal's colours and Markdown's quote marks. The text gains a first line, which is empty. */
async function* undecorated(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  const clean = (text: string) =>
    (text.includes('\u001b') ? stripVTControlCharacters(text) : text).replace(/\n(?:> ?){1,4}/g, '\n');
  let held = '\n';
  for await (const chunk of chunks) {
    const text = held + chunk;
    const lastLine = text.lastIndexOf('\n');
    const end = lastLine !== -1 && text.length - lastLine < WINDOW ? lastLine : text.length;
    held = text.slice(end);
    yield clean(text.slice(0, end));
  }
  yield clean(held);
}

/** A place in a stream of text. It holds little more than one chunk. */
export class Cursor {
  line = 0;
  #text = '';
  #next: Promise<IteratorResult<string>> | undefined;
  readonly #chunks: AsyncGenerator<string>;

  constructor(chunks: AsyncIterable<string>) {
    this.#chunks = undecorated(chunks);
  }

  /** What comes next, which is empty only at the end. */
  async peek(length = WINDOW): Promise<string> {
    await this.#fill(length);
    return this.#text.slice(0, length);
  }

  /** Passes over text that `peek` has shown. */
  skip(length: number): void {
    this.#take(length);
  }

  async takeLine(): Promise<string> {
    while (!this.#text.includes('\n') && (await this.#fill(2 * this.#text.length + 1)))
      if (this.#text.length > MAX_OBJECT_LENGTH) throw tooLong(this.line);
    return this.#take(this.#text.indexOf('\n') + 1 || this.#text.length).trimEnd();
  }

  /** The text up to the line that `end` finds. The pattern begins with the line break before that line. */
  async *takeUntil(end: RegExp): AsyncGenerator<string> {
    while (await this.#fill(2 * WINDOW)) {
      const settled = this.#text.length - WINDOW;
      const at = this.#text.search(end);
      if (at !== -1 && at < settled) break;
      yield this.#take(settled);
    }
    yield this.#take(this.#text.search(end) + 1 || this.#text.length);
  }

  async close(): Promise<void> {
    await this.#chunks.return(undefined);
  }

  #take(length: number): string {
    const taken = this.#text.slice(0, length);
    this.#text = this.#text.slice(length);
    this.line += lineBreaksIn(taken);
    return taken;
  }

  async #fill(length: number): Promise<boolean> {
    while (this.#text.length < length) {
      // A failed read is kept, so that it fails every later one and cannot pass for the end.
      this.#next ??= this.#chunks.next();
      const { done, value } = await this.#next;
      if (done) return false;
      this.#next = undefined;
      this.#text += value;
    }
    return true;
  }
}
