import { MAX_OBJECT_LENGTH, tooLong } from '../limits.ts';
import { lineBreaksIn } from '../parsed.ts';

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
