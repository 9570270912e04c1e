import type { Cursor, Parsed } from './cursor.ts';
import { InputError, SAVE_AGAIN } from './limits.ts';
import { hasOnlyEvents, recordingOf } from './pasted/described-objects.ts';
import { kindNamed } from './pasted/glimpses.ts';
import {
  anyOf,
  DESCRIBE_START,
  EVENTS_START,
  EXCERPT_START,
  FENCE,
  JSON_MEMBER,
  JSON_START,
  MISTAKES,
  PROMPT,
  TABLE_HEAD,
  TRAILING_FENCE,
  YAML_START,
} from './pasted/marks.ts';
import type { Described } from './pasted/parse-describe.ts';
import { EVENT_ROW, parseEventRow } from './pasted/parse-events.ts';
import { type Named, parseGitLabLine, parsePodRow, parsePrompt } from './pasted/parse-lines.ts';
import { readDescribe, withPlainSpaces } from './pasted/read-describe.ts';
import type { PastedText } from './pasted/reading.ts';
import { readValues } from './read-values.ts';

/** One stretch of JSON, YAML or `kubectl describe`. */
export interface Part {
  values: Iterable<Parsed>;
  /** It stands among other text, so a fault in it need not spoil the rest. */
  isPasted: boolean;
}

const NOTHING = /^(?:#|\/\/|---[ \t]*(?:\n|$)|\n|$)/;
const DATA = new RegExp(`^${anyOf(JSON_START, JSON_MEMBER, YAML_START)}`);
const DESCRIPTION = new RegExp(`^${anyOf(EVENTS_START, EXCERPT_START)}`);
/** A file may begin in ways that would be prose in a paste: with any key, a list, a directive or an anchor. */
const MAY_BE_DATA = /^(?:[-{["'&!?]|%[A-Z]|\/\*|[a-z_][\w./-]*:\s)/;
const PASTE_MARK = new RegExp(`^[ \\t]{0,3}${anyOf(FENCE, PROMPT, DESCRIBE_START)}`, 'm');
const HEAD_LENGTH = 64 * 1024;

/** Finds what can be read in a text, passes over prose, fences and prompts, and notes the rest. */
export function* readParts(cursor: Cursor, reading: PastedText): Generator<Part> {
  let isPasted = false;
  let isEmpty = true;
  /** What the lines since the last mark are: prose, or a block that has or has not been accounted for. */
  let place = 'prose' as 'prose' | 'block' | 'known';
  let isFenced = false;
  let unknownAt: number | undefined;
  let lastMistake: string | undefined;
  /** It waits in case its Events were pasted apart from it. */
  let held: Described | undefined;
  let asked: Named = {};

  function* release(): Generator<Part> {
    if (held) yield { values: valuesOf(held, reading), isPasted: true };
    held = undefined;
  }
  function enter(next: typeof place): void {
    if (unknownAt !== undefined && next !== 'known')
      reading.note(
        `has text at line ${unknownAt} that is neither a Kubernetes object nor the output of kubectl describe pod. ${SAVE_AGAIN}`,
      );
    unknownAt = undefined;
    place = next;
  }

  for (let ahead = cursor.peek(); ahead; ahead = cursor.peek()) {
    const start = ahead.replace(/^[^\S\n]+/, '');
    if (NOTHING.test(start)) {
      cursor.takeLine();
      continue;
    }
    // The text may begin on the line of its fence.
    const inner = start.replace(/^`{1,4}(?: (?! ))?/, '');
    if (inner !== start && [DATA, DESCRIPTION, PROMPT].some((mark) => mark.test(inner.replace(/^ +/, '')))) {
      cursor.take(ahead.length - inner.length);
      isFenced = isPasted = true;
      continue;
    }
    if (!DATA.test(start) && takeGlimpse(cursor, reading, asked)) {
      enter('known');
      isEmpty = false;
      isPasted = true;
      continue;
    }
    const isFile =
      isEmpty &&
      MAY_BE_DATA.test(start) &&
      !EXCERPT_START.test(start) &&
      !PASTE_MARK.test(cursor.peek(HEAD_LENGTH));
    const mistake = MISTAKES.find(([pattern]) => pattern.test(start));
    isEmpty = false;
    if (!mistake && (isFile || DATA.test(start))) {
      enter('known');
      yield* release();
      yield { values: readValues(cursor, isPasted), isPasted };
    } else if (DESCRIPTION.test(start)) {
      enter('known');
      const described = { ...readDescribe(cursor), asked };
      asked = { namespace: asked.namespace };
      if (held?.kind === 'pod' && held.events.length === 0 && hasOnlyEvents(described))
        held.events = described.events;
      else {
        yield* release();
        held = described;
      }
    } else {
      if (FENCE.test(start)) {
        isFenced = !isFenced;
        enter(isFenced ? 'block' : 'prose');
      } else if (PROMPT.test(start)) {
        enter('block');
        asked = parsePrompt(start.split('\n', 1).join());
      } else if (mistake && mistake[1] !== lastMistake) {
        enter('known');
        reading.note(`has ${mistake[1]} at line ${cursor.line}. ${mistake[2]}`);
      } else if (place === 'block') unknownAt ??= cursor.line;
      cursor.takeLine();
    }
    lastMistake = mistake?.[1];
    isPasted = true;
  }
  enter('prose');
  yield* release();
  if (isEmpty) throw new InputError(`is empty. Check that the command that wrote it worked. ${SAVE_AGAIN}`);
}

/** Takes a line of a table, or GitLab's error, if that comes next. */
function takeGlimpse(cursor: Cursor, { glimpses }: PastedText, asked: Named): boolean {
  const { line } = cursor;
  const ahead = withPlainSpaces(cursor.peek());
  const [first = ''] = ahead.split('\n', 1);
  const text = first.replace(TRAILING_FENCE, '').trim().replace(/^`+ ?/, '');
  const error = parseGitLabLine(ahead);
  const row = error ?? parsePodRow(text);
  const event = !row && EVENT_ROW.test(text) ? parseEventRow(text) : undefined;
  const namespace = (row ?? event)?.namespace ?? asked.namespace;
  if (row) glimpses.addRow({ ...row, namespace }, line);
  else if (event?.kind)
    glimpses.addEvents(kindNamed(event.kind) ?? event.kind, { ...event, namespace }, [event], line);
  else if (!TABLE_HEAD.test(text)) return false;
  cursor.take(error?.length ?? 0);
  cursor.takeLine();
  return true;
}

function* valuesOf(described: Described, reading: PastedText): Generator<Parsed> {
  for (const value of recordingOf(described, reading))
    yield { part: 'document', value, line: described.line };
}
