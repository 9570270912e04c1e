import { cutOff, InputError, MAX_DEPTH, MAX_OBJECT_LENGTH, SAVE_AGAIN, tooDeep, tooLong } from './limits.ts';
import { lineBreaksIn, type Piece, type Splitter } from './piece.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NEWLINE = 0x0a;
const SPACE = 0x20;

/** Text that is being gathered across chunks. */
interface Gathered {
  text: string;
  line: number;
}

/**
 * Finds where each JSON value ends, so that `JSON.parse` gets one object at a time: every top-level object,
 * and every element of a top-level array or of a List's `items`.
 */
export class JsonSplitter implements Splitter {
  private line: number;
  private depth = 0;
  private mode: 'code' | 'string' | 'escape' | 'slash' | 'comment' | 'block' | 'star' = 'code';
  private document: Gathered | undefined;
  private item: Gathered | undefined;
  /** The depth of the array whose elements are being split off, or 0. */
  private listDepth = 0;

  constructor(firstLine: number) {
    this.line = firstLine;
  }

  *push(text: string): Generator<Piece> {
    let from = 0;
    const gather = (to: number) => {
      const open = this.item ?? (this.listDepth ? undefined : this.document);
      if (open) open.text += text.slice(from, to);
      if (open && open.text.length > MAX_OBJECT_LENGTH) throw tooLong(open.line);
      from = to;
    };

    for (let at = this.nextBracket(text, 0); at < text.length; at = this.nextBracket(text, at + 1)) {
      const bracket = text[at];
      if (bracket === '{' || bracket === '[') {
        if (++this.depth > MAX_DEPTH) throw tooDeep(this.line);
        if (this.depth > 3) continue;
        gather(at);
        if (this.depth === 1) this.document = { text: '', line: this.line };
        if (this.listDepth) this.item ??= { text: '', line: this.line };
        else if (bracket === '[' && this.opensList()) {
          gather(at + 1);
          this.listDepth = this.depth;
        }
        continue;
      }

      if (!this.document) throw invalid(this.line);
      this.depth--;
      if (this.item && this.depth === this.listDepth) {
        gather(at + 1);
        yield parse('item', this.item);
        this.item = undefined;
      } else if (this.depth < this.listDepth) {
        gather(at);
        this.listDepth = 0;
      }
      if (this.depth === 0) {
        gather(at + 1);
        yield parse('document', this.document);
        this.document = undefined;
      }
    }
    gather(text.length);
  }

  end(): Piece[] {
    const open = this.item ?? this.document;
    if (open) throw cutOff(open.line);
    return [];
  }

  private opensList(): boolean {
    return (
      this.depth === 1 || (this.depth === 2 && /"items"\s*:\s*$/.test(this.document?.text.slice(-64) ?? ''))
    );
  }

  /** The next bracket outside strings and comments, or the end of the text. */
  private nextBracket(text: string, start: number): number {
    for (let at = start; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (this.mode === 'string') {
        if (code === QUOTE) this.mode = 'code';
        else if (code === BACKSLASH) this.mode = 'escape';
        else if (code === NEWLINE) throw brokenString(this.line);
        continue;
      }
      if (code === NEWLINE) this.line++;
      const character = text.charAt(at);
      if (this.mode !== 'code') this.skip(character);
      else if (code <= SPACE || character === ',') continue;
      else if ('{}[]'.includes(character)) return at;
      else if (character === '#') this.mode = 'comment';
      else if (character === '/') this.mode = 'slash';
      // Between objects, only the dashes and dots that part YAML documents may stand.
      else if (this.depth === this.listDepth && !'-.\u00a0'.includes(character)) throw stray(this.line);
      else if (code === QUOTE) this.mode = 'string';
    }
    return text.length;
  }

  private skip(character: string): void {
    const { mode } = this;
    if (mode === 'escape') this.mode = 'string';
    else if (mode === 'slash') this.mode = character === '*' ? 'block' : 'comment';
    else if (mode === 'comment') this.mode = character === '\n' ? 'code' : 'comment';
    else if (mode === 'star' && character === '/') this.mode = 'code';
    else this.mode = character === '*' ? 'star' : 'block';
  }
}

const invalid = (line: number) => new InputError(`is not valid JSON at or after line ${line}. ${SAVE_AGAIN}`);

const stray = (line: number) =>
  new InputError(`has something other than a JSON object at line ${line}. Remove it. ${SAVE_AGAIN}`);

const brokenString = (line: number) =>
  new InputError(`is cut off or wrapped at line ${line}, where a JSON string never ends. ${SAVE_AGAIN}`);

const STRING_OR_COMMENT = /("[^"\\]*(?:\\.[^"\\]*)*")|(?:\/\/|#).*|\/\*[\s\S]*?\*\/|\u00a0/g;
const STRING_OR_LAST_COMMA = /("[^"\\]*(?:\\.[^"\\]*)*")|,(?=\s*[}\]])/g;

/** What editing by hand leaves behind. Blanked, not removed, so that positions stay true. */
const withoutEdits = (text: string) =>
  [STRING_OR_COMMENT, STRING_OR_LAST_COMMA].reduce(
    (rest, pattern) => rest.replace(pattern, (match, string?: string) => string ?? match.replace(/./g, ' ')),
    text,
  );

function parse(part: Piece['part'], { text, line }: Gathered): Piece {
  try {
    return { part, value: JSON.parse(text), line };
  } catch {
    try {
      return { part, value: JSON.parse(withoutEdits(text)), line };
    } catch (error) {
      // Its message quotes the input, so only the position is taken from it.
      const position = Number(String(error).match(/at position (\d+)/)?.[1] ?? 0);
      throw invalid(line + lineBreaksIn(text, position));
    }
  }
}
