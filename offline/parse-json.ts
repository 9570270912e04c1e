import { type ParseError, parse } from 'jsonc-parser';
import { checkHeapForMatches } from './heap.ts';
import { InputError, SAVE_AGAIN } from './limits.ts';
import { lineBreaksIn } from './parsed.ts';

export const invalidJson = (line: number) =>
  new InputError(`is not valid JSON at or after line ${line}. ${SAVE_AGAIN}`);

/** The value of some JSON text that begins at `line` of its file. Comments and last commas are forgiven. */
export function parseJson(text: string, line: number): unknown {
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
