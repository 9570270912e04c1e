import { getHeapStatistics } from 'node:v8';
import { InputError, SAVE_AGAIN } from './limits.ts';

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
