import { podRefOf } from '../shared/domain/facts/project-pod.ts';
import { UsageError } from '../shared/lib/errors.ts';
import { array, isObject, type Json, object, objects, string, time } from '../shared/lib/json.ts';
import { plural } from '../shared/lib/text.ts';
import { parseTime } from '../shared/lib/time.ts';
import type { Parsed } from './cursor.ts';
import { Cursor } from './cursor.ts';
import { checkHeap, InputError, MAX_DEPTH, SAVE_AGAIN, tooDeep } from './limits.ts';
import { kindNamed } from './pasted/glimpses.ts';
import { PastedText } from './pasted/reading.ts';
import { type Part, readParts } from './read-parts.ts';
import { nameOfInput, readText } from './read-text.ts';

const CHANGES = ['ADDED', 'MODIFIED', 'DELETED'] as const;

const TIME_HELP = 'Write it as in 2026-03-01T10:00:00Z.';

export interface InputLine {
  object: Json;
  /** Set in a watch stream or a recording. */
  type?: (typeof CHANGES)[number];
  /** Set in a recording. */
  at?: number;
  /** It was built from a row, an error line or Events. */
  isGlimpse?: true;
}

export interface ReadOptions {
  /** The time that the ages in `kubectl describe` count back from. */
  now?: number;
  /** Hears of each part of a pasted text that was not read. */
  warn?: (message: string) => void;
}

/** Every Kubernetes object in a file (`-` is standard input), with Lists flattened. Parses one at a time. */
export async function* readObjects(file: string, { now, warn }: ReadOptions = {}): AsyncIterable<InputLine> {
  const named = (text: string) => `${nameOfInput(file)} ${text}`;
  const reading = new PastedText(now);
  let hasRead = false;
  try {
    for (const { values, isPasted } of readParts(new Cursor(await readText(file)), reading)) {
      let hasBegun = false;
      try {
        for (const line of linesIn(values, reading)) {
          hasBegun = hasRead = true;
          if (line.object.kind === 'Pod') reading.glimpses.noteShown(podRefOf(line.object));
          yield line;
        }
        hasRead ||= reading.glimpses.isEmpty;
      } catch (error) {
        // Half of a List must not pass for all of it.
        if (!(error instanceof InputError) || !isPasted || hasBegun) throw error;
        reading.note(error.message);
      }
    }
    let unclear = 0;
    for (const object of reading.glimpses.objects(
      reading.printedAt ?? now ?? reading.present,
      () => unclear++,
    )) {
      hasRead = true;
      yield { object, isGlimpse: true };
    }
    if (unclear > 0)
      reading.note(
        `has only the Events of ${plural(unclear, 'pod')}, and they show no present trouble. ${SAVE_AGAIN}`,
      );
    if (!hasRead)
      throw reading.notes.length > 0 ? new InputError(reading.notes.join(' It also ')) : notKubernetes(1);
    for (const note of reading.notes) warn?.(named(note));
  } catch (error) {
    throw error instanceof InputError ? new UsageError(named(error.message)) : error;
  }
}

function* linesIn(values: Part['values'], reading: PastedText): Generator<InputLine> {
  // Items that do not show their kind wait for their List's, which may come after them.
  let waiting: Parsed[] = [];
  for (const parsed of values) {
    if (parsed.part === 'document') {
      for (const { value, line } of waiting)
        yield* linesOf(value, line, reading, itemKindOf(object(parsed.value)));
      waiting = [];
      yield* linesOf(parsed.value, parsed.line, reading);
    } else if (waiting.length === 0 && speaksForItself(object(parsed.value))) {
      yield* linesOf(parsed.value, parsed.line, reading);
    } else checkHeap(waiting.push(parsed), 'item', waiting[0]?.line ?? parsed.line);
  }
}

const itemKindOf = (list: Json) => string(list.kind)?.match(/^(.+)List$/)?.[1];

const speaksForItself = (value: Json) => (value.kind ?? value.object ?? kindByShape(value)) !== undefined;

/** The API server leaves `kind` off the items of a list, and `jq .items` takes the list's away. */
function kindByShape({ involvedObject, regarding, spec, status }: Json): string | undefined {
  if (isObject(involvedObject ?? regarding)) return 'Event';
  if (object(spec).containers ?? object(status).containerStatuses) return 'Pod';
  return object(status).nodeInfo ? 'Node' : undefined;
}

function* linesOf(
  value: unknown,
  line: number,
  reading: PastedText,
  listKind?: string,
  depth = 0,
): Generator<InputLine> {
  if (depth > MAX_DEPTH) throw tooDeep(line);
  if (Array.isArray(value)) {
    for (const item of value) yield* linesOf(item, line, reading, listKind, depth + 1);
    return;
  }
  if (!isObject(value)) throw notKubernetes(line);

  if ('items' in value) {
    // kubectl writes a List's kind after its items, and YAML has no closing bracket to miss.
    if (value.apiVersion && !string(value.kind)?.endsWith('List'))
      throw new InputError(`is cut off: the List that ends after line ${line} has no kind. ${SAVE_AGAIN}`);
    yield* linesOf(array(value.items), line, reading, itemKindOf(value), depth + 1);
  } else if (value.kind === undefined && 'object' in value) {
    if (value.type === 'BOOKMARK' || value.type === 'ERROR') return;
    const change = changeOf(value, line);
    for (const inner of linesOf(value.object, line, reading, undefined, depth + 1))
      yield { ...inner, ...change };
  } else yield { object: checked(listKind ? value : reading.statuses.complete(value), listKind, line) };
}

function changeOf({ type: rawType, at: rawAt }: Json, line: number): Omit<InputLine, 'object'> {
  const type = CHANGES.find((change) => change === rawType);
  if (!type) throw new InputError(`has a wrong "type" at line ${line}. Use one of ${CHANGES.join(', ')}.`);
  if (rawAt === undefined) return { type };
  const at = time(rawAt);
  if (at === undefined) throw new InputError(`has a wrong "at" at line ${line}. ${TIME_HELP}`);
  return { type, at };
}

/** A kind that was retyped by hand must not pass for one that podvigil does not read. */
function kindIn(value: Json): string | undefined {
  const kind = string(value.kind);
  if (value.apiVersion === 'v1' && object(value.spec).containers) return 'Pod';
  return kind && (kindNamed(kind.replace(/\W/g, '').replace(/s$/, '')) ?? kind);
}

function checked(value: Json, listKind: string | undefined, line: number): Json {
  const kind = kindIn(value) ?? listKind ?? kindByShape(value);
  if (!kind) throw notKubernetes(line);
  if (kind === 'Table') throw new InputError(`holds a table, which leaves out the evidence. ${SAVE_AGAIN}`);
  if (kind === 'Status')
    throw new InputError(`holds an error from the API server at line ${line}. Read it there. ${SAVE_AGAIN}`);
  if ((kind === 'Pod' || kind === 'Node') && !string(object(value.metadata).name))
    throw new InputError(
      `has a ${kind} with no metadata.name at or after line ${line}, so it may be cut off. ${SAVE_AGAIN}`,
    );
  if ('api_version' in value)
    throw new InputError(
      `has the snake_case keys of Python's to_dict() at line ${line}. Use sanitize_for_serialization(). ${SAVE_AGAIN}`,
    );
  if (hasUnreadableTime(value))
    throw new InputError(
      `has a time that is not ISO 8601 with a zone at or after line ${line}. ${TIME_HELP}`,
    );
  return value.kind === kind ? value : { ...value, kind };
}

/** A tool that rewrites dates would otherwise make a deleted pod look alive. */
function hasUnreadableTime({ metadata, status, lastTimestamp, eventTime }: Json): boolean {
  const { creationTimestamp, deletionTimestamp } = object(metadata);
  const changes = objects(object(status).conditions).map(({ lastTransitionTime }) => lastTransitionTime);
  return [creationTimestamp, deletionTimestamp, lastTimestamp, eventTime, ...changes].some(
    (text) => typeof text === 'string' && /\d{4}/.test(text) && parseTime(text) === undefined,
  );
}

const notKubernetes = (line: number) =>
  new InputError(
    `is cut off, or holds something that is not a Kubernetes object, at or after line ${line}. ${SAVE_AGAIN}`,
  );
