import type { Parsed } from './parsed.ts';
import type { Cursor } from './pasted/cursor.ts';
import { anyOf, DESCRIBE_START, FENCE, JSON_MEMBER, PROMPT, TRAILING_FENCE } from './pasted/marks.ts';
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
export async function* readValues(cursor: Cursor, isPasted: boolean): AsyncGenerator<Parsed> {
  const { line } = cursor;
  const head = await cursor.peek();
  const start = head.trimStart();
  const isMember = JSON_MEMBER.test(start);
  // `kubectl -o kyaml` has braces too, but bare keys.
  const isJson = isMember || (/^([{[]|\/\*)/.test(start) && !/^[{[][{[\s]*\w+:/.test(start));
  const chunks = cursor.takeUntil(endOf(head.length - start.length, isJson, isPasted));

  async function* text(): AsyncGenerator<string> {
    if (isMember) yield '{';
    // `for await` would close the chunks when a parser gives up.
    for (let next = await chunks.next(); !next.done; next = await chunks.next())
      yield isPasted ? next.value.replace(ELISION, '').replace(TRAILING_FENCE, '') : next.value;
    if (isMember) yield '\n}';
  }

  try {
    for await (const parsed of (isJson ? readJson : readYaml)(text(), line)) {
      yield parsed;
      // The copy may have taken the object's closing brace along.
      if (isMember) break;
    }
  } finally {
    if (isPasted || isMember) for await (const _ of chunks);
  }
}
