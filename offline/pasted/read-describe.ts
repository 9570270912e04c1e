import type { Cursor } from '../cursor.ts';
import { checkHeap, MAX_OBJECT_LENGTH, tooLong } from '../limits.ts';
import { anyOf, DESCRIBE_START, EVENTS_START, FENCE, PROMPT, TABLE, TRAILING_FENCE } from './marks.ts';
import { type Described, DescribeParser } from './parse-describe.ts';
import { EVENT_ROW, parseEventRow } from './parse-events.ts';

const NEXT_PART = new RegExp(`^${anyOf(PROMPT, TABLE, /apiVersion: /, /\{\s*"apiVersion"/)}`);
const ALWAYS_NEXT = new RegExp(`^${anyOf(FENCE, DESCRIBE_START)}`);

/** A web page keeps its columns with no-break spaces. */
export const withPlainSpaces = (text: string) => text.replaceAll('\u00a0', ' ');

/** Reads one object's description, up to whatever comes after it. */
export function readDescribe(cursor: Cursor): Described {
  const { line } = cursor;
  const parser = new DescribeParser(line);
  let ahead = cursor.peek();
  if (EVENTS_START.test(ahead.trimStart())) parser.startEvents();
  let length = 0;
  /** A script in the arguments may hold a fence, but further in than one that closes the paste. */
  const margin = ahead.search(/\S/);
  for (let isFirst = true; ahead; isFirst = false) {
    const indent = ahead.search(/[\S\n]|$/);
    const start = ahead.slice(indent);
    const isQuoted = parser.isQuoting(indent);
    const at = cursor.line;
    if (!isFirst && ALWAYS_NEXT.test(start) && (!isQuoted || indent <= margin + 1)) break;
    if (!isFirst && !isQuoted && NEXT_PART.test(start) && !parseEventRow(start)) break;
    if (!isFirst && !isQuoted && EVENT_ROW.test(start)) break;
    const taken = cursor.takeLine();
    const text = taken.replace(TRAILING_FENCE, '');
    length += text.length + 1;
    if (length > MAX_OBJECT_LENGTH) throw tooLong(line);
    checkHeap(at - line, 'item', line);
    ahead = cursor.peek();
    parser.add(withPlainSpaces(text.trimStart()), indent, at, withPlainSpaces(ahead));
    if (text !== taken && !isQuoted) break;
  }
  return parser.described;
}
