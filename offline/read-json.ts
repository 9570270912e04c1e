import { createScanner, type ParseError, parse } from 'jsonc-parser';
import { lineBreaksIn, type Parsed } from './cursor.ts';
import {
  checkHeap,
  checkHeapForMatches,
  cutOff,
  InputError,
  MAX_DEPTH,
  MAX_OBJECT_LENGTH,
  SAVE_AGAIN,
  tooDeep,
  tooLong,
} from './limits.ts';

/** The library's enums are `const`, so they cannot be imported. */
const [LINE_COMMENT, BLOCK_COMMENT, UNKNOWN_TOKEN, END_OF_TEXT, UNENDED_STRING] = [12, 13, 16, 17, 2];
/** What may stand between objects: commas, the marks that part YAML documents, and invisible characters. */
const SEPARATOR = /^[-.,\p{Cc}\ufeff]*$/u;
const SPACE = /[ \t\n]*/y;

/** Parses one object at a time: every top-level one, and each element of a top-level array or of `items`. */
export function* readJson(text: string, firstLine: number): Generator<Parsed> {
  // The scanner builds escapes a character at a time.
  checkHeapForMatches(text, /\\/g, 'character', firstLine);
  const scanner = createScanner(text, false);
  let depth = 0;
  /** The depth of the array whose elements are being read, or 0. */
  let listDepth = 0;
  let key = '';
  let document: { text: string; line: number; tokens: number } | undefined;
  let item: typeof document;
  const current = () => item ?? (listDepth ? undefined : document);

  let kept = 0;
  const keep = (to: number) => {
    const open = current();
    if (open) open.text += text.slice(kept, to);
    if (open && open.text.length > MAX_OBJECT_LENGTH) throw tooLong(open.line);
    kept = to;
  };
  let counted = { offset: 0, line: firstLine };
  const lineAt = (offset: number) => {
    counted = { offset, line: counted.line + lineBreaksIn(text.slice(counted.offset, offset)) };
    return counted.line;
  };
  // Indentation is half of what kubectl writes, and the scanner is slow to pass it.
  const scan = () => {
    SPACE.lastIndex = scanner.getPosition();
    SPACE.test(text);
    scanner.setPosition(SPACE.lastIndex);
    return scanner.scan();
  };

  for (let token = scan(); token !== END_OF_TEXT; token = scan()) {
    if (token === LINE_COMMENT || token === BLOCK_COMMENT) continue;
    const start = scanner.getTokenOffset();
    // The scanner knows neither `#` comments nor the no-break spaces of text copied from a web page.
    const blank = token === UNKNOWN_TOKEN ? scanner.getTokenValue().search(/[#\u00a0]/) : -1;
    const end = blank === -1 ? scanner.getPosition() : start + blank;
    if (blank !== -1)
      scanner.setPosition(end + text.slice(end).search(text[end] === '#' ? /\n|$/ : /[^\u00a0]|$/));
    const open = current();
    if (open) checkHeap(++open.tokens, 'jsonToken', open.line);

    const first = text[start];
    if (first === '{' || first === '[') {
      if (++depth > MAX_DEPTH) throw tooDeep(lineAt(start));
      if (item) continue;
      keep(start);
      document ??= { text: '', line: lineAt(start), tokens: 0 };
      if (listDepth) item = { text: '', line: lineAt(start), tokens: 0 };
      else if (first === '[' && (depth === 1 || (depth === 2 && key === 'items'))) {
        keep(end);
        listDepth = depth;
      }
    } else if (first === '}' || first === ']') {
      if (!document) throw invalidJson(lineAt(start));
      if (--depth > listDepth) continue;
      keep(item ? end : start);
      if (item) yield { part: 'item', value: parseJson(item.text, item.line), line: item.line };
      else listDepth = 0;
      item = undefined;
      if (depth > 0) continue;
      keep(end);
      yield { part: 'document', value: parseJson(document.text, document.line), line: document.line };
      document = undefined;
    } else if (depth === listDepth && !SEPARATOR.test(text.slice(start, end))) throw stray(lineAt(start));
    else if (blank !== -1) {
      keep(end);
      kept = scanner.getPosition();
    } else if (scanner.getTokenError() === UNENDED_STRING && end < text.length)
      throw brokenString(lineAt(start));
    else if (first === '"' && depth === 1) key = scanner.getTokenValue();
  }
  const open = item ?? document;
  if (open) throw cutOff(open.line);
}

const stray = (line: number) =>
  new InputError(`has something other than a JSON object at line ${line}. Remove it. ${SAVE_AGAIN}`);

const brokenString = (line: number) =>
  new InputError(`is cut off or wrapped at line ${line}, where a JSON string never ends. ${SAVE_AGAIN}`);

const invalidJson = (line: number) =>
  new InputError(`is not valid JSON at or after line ${line}. ${SAVE_AGAIN}`);

/** The value of some JSON text that begins at `line` of its file. Comments and last commas are forgiven. */
function parseJson(text: string, line: number): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The library builds escapes and white space a character at a time.
    checkHeapForMatches(text, /[\\ \t]/g, 'character', line);
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true });
    if (errors[0]) throw invalidJson(line + lineBreaksIn(text, errors[0].offset));
    return value;
  }
}
