import type { Cursor, Parsed } from './cursor.ts';
import {
  anyOf,
  DESCRIBE_START,
  FENCE,
  JSON_MEMBER,
  PROMPT,
  STATE_KEY,
  TRAILING_FENCE,
} from './pasted/marks.ts';
import { readJson } from './read-json.ts';
import { readYaml } from './read-yaml.ts';

const NEXT_PART = anyOf(FENCE, PROMPT, DESCRIBE_START);
/** Where people have left lines out. */
const ELISION = /^[ \t]*(?:\.{3,9}|…|[[(<](?:\.\.\.|…|snip)[\])>]),?[ \t]*$/gm;

/** A block of text in YAML may hold a fence or a prompt, but only further in than the document's first line. */
function endOf(margin: number, isJson: boolean, isPasted: boolean): RegExp {
  const ends = [`[ \\t]{0,${isPasted ? margin + 1 : margin}}${NEXT_PART}`];
  // No key of a Kubernetes object begins with a capital, as prose and tables do.
  if (isPasted) ends.push(`[ \\t]{0,${margin}}[A-Z*]`);
  if (isPasted && !isJson && margin > 0) ends.push(`[ \\t]{0,${margin - 1}}[^\\s#.-]`);
  return new RegExp(`\\n(?:${ends.join('|')})`);
}

/** Parses the JSON or YAML at the cursor a value at a time, and leaves the cursor after it, even if it is broken. */
export function readValues(cursor: Cursor, isPasted: boolean): Iterable<Parsed> {
  const { line } = cursor;
  const head = cursor.peek();
  const start = head.trimStart();
  const isMember = JSON_MEMBER.test(start);
  // `kubectl -o kyaml` has braces too, but bare keys.
  const isJson = isMember || (/^([{[]|\/\*)/.test(start) && !/^[{[][{[\s]*\w+:/.test(start));
  const taken = cursor.takeUntil(endOf(head.length - start.length, isJson, isPasted));
  const text = isPasted
    ? taken
        .replace(ELISION, '')
        .replace(TRAILING_FENCE, '')
        .replace(/\n {1,8}```\s*$/, '\n')
    : taken;
  if (!isMember) return isJson ? readJson(text, line) : readYaml(withFirstIndent(text), line);
  return firstOf(readJson(`{${text}\n}`, line));
}

/** A copy of an object's members may have taken its closing brace along, so what follows the first value is not read. */
function* firstOf(values: Iterable<Parsed>): Generator<Parsed> {
  const [first] = values;
  if (first) yield first;
}

const CUT_INDENT = new RegExp(`^${anyOf(STATE_KEY)}:(.*)\\n( {3,})`);

/** A selection that begins at a key leaves that line's indentation behind. */
function withFirstIndent(yaml: string): string {
  const [, value, next] = CUT_INDENT.exec(yaml) ?? [];
  if (!next || /\n\S/.test(yaml)) return yaml;
  return (value?.trim() ? next : next.slice(2)) + yaml;
}
