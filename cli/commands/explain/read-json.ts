import { createScanner } from 'jsonc-parser';
import { checkHeap } from './heap.ts';
import { cutOff, InputError, MAX_DEPTH, MAX_OBJECT_LENGTH, SAVE_AGAIN, tooDeep, tooLong } from './limits.ts';
import { checkHeapToScan, invalidJson, parseJson } from './parse-json.ts';
import { lineBreaksIn, type Parsed } from './parsed.ts';

/** The library's enums are `const`, so they cannot be imported. */
const [UNKNOWN_TOKEN, END_OF_TEXT, UNENDED_STRING] = [16, 17, 2];
/** What may stand between objects: commas, the marks that part YAML documents, and control characters. */
const SEPARATOR = /^[-.,\p{Cc}]*$/u;

/** Parses one object at a time: every top-level one, and each element of a top-level array or of `items`. */
export async function* readJson(chunks: AsyncIterable<string>, firstLine: number): AsyncGenerator<Parsed> {
  let unreadLine = firstLine;
  let depth = 0;
  /** The depth of the array whose elements are being read, or 0. */
  let listDepth = 0;
  let key = '';
  let document: { text: string; line: number; tokens: number } | undefined;
  let item: typeof document;
  const current = () => item ?? (listDepth ? undefined : document);

  /** Returns the end of the text, which may be half of a token or of a comment. */
  function* scan(text: string, isLast: boolean): Generator<Parsed, string> {
    checkHeapToScan(text, unreadLine);
    const scanner = createScanner(text, true);
    let kept = 0;
    let scanned = 0;
    const keep = (to: number) => {
      const open = current();
      if (open) open.text += text.slice(kept, to);
      if (open && open.text.length > MAX_OBJECT_LENGTH) throw tooLong(open.line);
      kept = to;
    };

    for (let token = scanner.scan(); token !== END_OF_TEXT; token = scanner.scan()) {
      const start = scanner.getTokenOffset();
      const line = unreadLine + scanner.getTokenStartLine();
      // The scanner knows neither `#` comments nor the no-break spaces of text copied from a web page.
      const blank = token === UNKNOWN_TOKEN ? scanner.getTokenValue().search(/[#\u00a0]/) : -1;
      const end = blank === -1 ? scanner.getPosition() : start + blank;
      if (blank !== -1)
        scanner.setPosition(end + text.slice(end).search(text[end] === '#' ? /\n|$/ : /[^\u00a0]|$/));
      if (scanner.getPosition() >= text.length && !isLast) break;
      scanned = scanner.getPosition();
      const open = current();
      if (open) checkHeap(++open.tokens, 'jsonToken', open.line);

      const first = text[start];
      if (first === '{' || first === '[') {
        if (++depth > MAX_DEPTH) throw tooDeep(line);
        if (item) continue;
        keep(start);
        document ??= { text: '', line, tokens: 0 };
        if (listDepth) item = { text: '', line, tokens: 0 };
        else if (first === '[' && (depth === 1 || (depth === 2 && key === 'items'))) {
          keep(end);
          listDepth = depth;
        }
      } else if (first === '}' || first === ']') {
        if (!document) throw invalidJson(line);
        if (--depth > listDepth) continue;
        keep(item ? end : start);
        if (item) yield { part: 'item', value: parseJson(item.text, item.line), line: item.line };
        else listDepth = 0;
        item = undefined;
        if (depth > 0) continue;
        keep(end);
        yield { part: 'document', value: parseJson(document.text, document.line), line: document.line };
        document = undefined;
      } else if (depth === listDepth && !SEPARATOR.test(text.slice(start, end))) throw stray(line);
      else if (blank !== -1) {
        keep(end);
        kept = scanned;
      } else if (scanner.getTokenError() === UNENDED_STRING && end < text.length) throw brokenString(line);
      else if (first === '"' && depth === 1) key = scanner.getTokenValue();
    }
    keep(scanned);
    unreadLine += lineBreaksIn(text, scanned);
    return text.slice(scanned);
  }

  let unread = '';
  let leftOver = 0;
  for await (const chunk of chunks) {
    // Indentation is half of what kubectl writes, and the slowest thing to scan.
    unread += chunk.replace(/\n +/g, '\n');
    // A long string is scanned from its start each time, so wait until the text has doubled.
    if (unread.length < 2 * leftOver) continue;
    unread = yield* scan(unread, false);
    leftOver = unread.length;
    if (leftOver > MAX_OBJECT_LENGTH) throw tooLong(item?.line ?? document?.line ?? unreadLine);
  }
  yield* scan(unread, true);
  const open = item ?? document;
  if (open) throw cutOff(open.line);
}

const stray = (line: number) =>
  new InputError(`has something other than a JSON object at line ${line}. Remove it. ${SAVE_AGAIN}`);

const brokenString = (line: number) =>
  new InputError(`is cut off or wrapped at line ${line}, where a JSON string never ends. ${SAVE_AGAIN}`);
