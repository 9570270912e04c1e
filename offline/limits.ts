import { getHeapStatistics } from 'node:v8';
import { UsageError } from '../shared/lib/errors.ts';

const MIB = 1024 * 1024;

/** The input is held as one string, and Node's longest is a little under 512 MiB. */
export const MAX_BYTES = 500 * MIB;
/** etcd stores no object over 1.5 MiB, so this leaves room for any indentation. */
export const MAX_OBJECT_LENGTH = 16 * MIB;
export const MAX_DEPTH = 100;

export const SAVE_AGAIN = 'To save a fresh one: kubectl get pods,events,nodes -o json';

/** What is wrong with an input. It never quotes the input, which may hold secrets or terminal codes. */
export class InputError extends UsageError {}

export const tooLarge = () =>
  new InputError(`is over the limit of ${MAX_BYTES / MIB} MiB. Save one namespace at a time.`);

export const tooLong = (line: number) =>
  new InputError(
    `has an object at line ${line} that is over the limit of ${MAX_OBJECT_LENGTH / MIB} MiB. ${SAVE_AGAIN}`,
  );

export const overLimit = (limit: string, line: number) =>
  new InputError(`is over the limit of ${limit} at line ${line}. ${SAVE_AGAIN}`);

export const tooDeep = (line: number) => overLimit(`${MAX_DEPTH} levels of nesting`, line);

export const cutOff = (line: number) =>
  new InputError(`is cut off: what begins at line ${line} never ends. ${SAVE_AGAIN}`);

/** What parsing one object may take. A heap that runs out aborts the process, so readers estimate first. */
const MAX_PARSE_BYTES = getHeapStatistics().heap_size_limit * 0.6;

/** Rounded up from what the densest inputs took. */
const BYTES_PER = {
  yamlMark: 350,
  jsonToken: 100,
  /** A parser that builds a string a character at a time keeps a node for each. */
  character: 40,
  item: 500,
  /** The whole text, and one copy of it with other line endings. */
  byte: 3,
};

type Unit = keyof typeof BYTES_PER;

const RAISE = 'Raise --max-old-space-size in NODE_OPTIONS';

export function checkHeapForInput(bytes: number): void {
  if (bytes * BYTES_PER.byte > MAX_PARSE_BYTES)
    throw new InputError(
      `is too large for this process's memory. ${RAISE}, or save one namespace at a time.`,
    );
}

export function checkHeap(count: number, unit: Unit, line: number): void {
  if (count * BYTES_PER[unit] > MAX_PARSE_BYTES)
    throw new InputError(
      `has an object at line ${line} that is too large for this process's memory. ${RAISE}. ${SAVE_AGAIN}`,
    );
}

/** Counts one unit for each match, unless the text is too short to matter. */
export function checkHeapForMatches(text: string, pattern: RegExp, unit: Unit, line: number): void {
  if (text.length * BYTES_PER[unit] <= MAX_PARSE_BYTES) return;
  let count = 0;
  for (const _ of text.matchAll(pattern)) checkHeap(++count, unit, line);
}
