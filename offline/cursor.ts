import { MAX_OBJECT_LENGTH, tooLong } from './limits.ts';

/** No pattern looks further ahead than this. */
const WINDOW = 4096;

/** A place in a text. */
export class Cursor {
  line = 1;
  #rest: string;

  constructor(text: string) {
    this.#rest = text;
  }

  /** What comes next, which is empty only at the end. */
  peek(length = WINDOW): string {
    return this.#rest.slice(0, length);
  }

  take(length: number): string {
    const taken = this.peek(length);
    this.#rest = this.#rest.slice(length);
    this.line += lineBreaksIn(taken);
    return taken;
  }

  takeLine(): string {
    const length = this.#rest.indexOf('\n') + 1 || this.#rest.length;
    if (length > MAX_OBJECT_LENGTH) throw tooLong(this.line);
    return this.take(length).trimEnd();
  }

  /** The text up to the line that `end` finds. The pattern begins with the line break before that line. */
  takeUntil(end: RegExp): string {
    return this.take(this.#rest.search(end) + 1 || this.#rest.length);
  }
}
/** A large List is parsed in parts: its items first, then the document that is left without them. */
export interface Parsed {
  part: 'item' | 'document';
  value: unknown;
  /** Where it, or the batch that it was parsed in, begins. */
  line: number;
}

export function lineBreaksIn(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1 && at < end; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
