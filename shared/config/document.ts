import {
  CORE_SCHEMA,
  constructFromEvents,
  EVENT_ID,
  type Event,
  getScalarValue,
  mergeTag,
  parseEvents,
  realMapTag,
  YAMLException,
} from 'js-yaml';
import { UsageError } from '../lib/errors.ts';
import { indentClosingBrackets, oneLine } from '../lib/text.ts';
import type { Path } from './issues.ts';

/** The config's one YAML document, and the line on which each of its keys is written. */

/** Maps keep their order. An object would put a pool named "2024" first, and the first pool that matches wins. */
const SCHEMA = CORE_SCHEMA.withTags(mergeTag, realMapTag);
export const MAX_DEPTH = 100;
/** Several thousand pools. */
export const MAX_VALUES = 200_000;

/** What comes along from a web page or a chat. YAML would take it for part of a key or a value. */
const PASTED: [RegExp, string][] = [
  [/^[ \t]*```/m, 'a Markdown fence; remove this line'],
  [
    /^(?:[^#'"\r\n]*[ :,[{-])?\u00a0|^[^#\r\n]*\u00a0 *$/m,
    'a non-breaking space, which YAML does not take for a space; type an ordinary one',
  ],
];

export interface ConfigDocument {
  /** Each map in it is a `Map`. */
  value: unknown;
  /** `FILE:LINE` of the path's last key, or of the nearest of its parents that is written out. */
  placeOf(path: Path): string;
}

interface Outline {
  offset: number;
  children?: Map<string, Outline>;
}

export function parseDocument(text: string, file: string): ConfigDocument {
  const source = indentClosingBrackets(text);
  const linesOf = (part: string) => part.split(/\r\n?|\n/);
  const place = (offset: number) => `${file}:${linesOf(source.slice(0, offset)).length}`;
  for (const [pattern, problem] of PASTED) {
    const offset = source.search(pattern);
    if (offset !== -1) throw new UsageError(`${place(offset)}: ${problem}`);
  }

  let events: Event[];
  let values: unknown[];
  try {
    events = parseEvents(source, { maxDepth: MAX_DEPTH });
    values = constructFromEvents(events, { source, schema: SCHEMA, maxTotalMergeKeys: MAX_VALUES });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // Its full message quotes the lines around the fault, which may hold a secret.
    const line = error.mark?.line ?? 0;
    const advice = adviceOn(linesOf(source)[line] ?? '');
    throw new UsageError(`${file}:${line + 1}: ${oneLine(error.reason)}${advice}`);
  }

  const [first, second] = outlinesOf(events, source)
    .map((outline, index) => ({ outline, value: values[index] }))
    .filter(({ value }) => value !== null);
  if (!first)
    throw new UsageError(`${file} is empty. It needs at least: pools: { default: { namespace: ci } }`);
  if (second)
    throw new UsageError(
      `${place(second.outline.offset)}: a second YAML document; the config is one, so merge them`,
    );
  return { value: first.value, placeOf: (path) => place(offsetOf(first.outline, path)) };
}

function adviceOn(line: string): string {
  if (line.includes('\0')) return '; save the file as UTF-8';
  return /[:[,-]\s*[*!]|^[^[{]*[[{].*\$\{/.test(line)
    ? '; put quotes around a value that starts with * or !, and around ${NAME} inside [ ] or { }'
    : '';
}

/** One outline for each document. The events list the nodes in order, and a POP closes each document, map and list. */
function outlinesOf(events: Event[], source: string): Outline[] {
  let next = 0;
  function node(): Outline & { text?: string } {
    const event = events[next++];
    if (event?.type === EVENT_ID.SCALAR)
      return { offset: Math.max(event.valueStart, 0), text: getScalarValue(source, event) };
    if (event?.type === EVENT_ID.ALIAS) return { offset: event.anchorStart };
    const children = new Map<string, Outline>();
    while (events[next]?.type !== EVENT_ID.POP) {
      const first = node();
      if (event?.type !== EVENT_ID.MAPPING) children.set(String(children.size), first);
      else children.set(first.text ?? '', { offset: first.offset, children: node().children });
    }
    next++;
    return event && 'start' in event
      ? { offset: event.start, children }
      : (children.get('0') ?? { offset: 0 });
  }
  const outlines: Outline[] = [];
  while (next < events.length) outlines.push(node());
  return outlines;
}

function offsetOf(outline: Outline, [step, ...rest]: Path): number {
  const child = step === undefined ? undefined : outline.children?.get(String(step));
  return child ? offsetOf(child, rest) : outline.offset;
}
