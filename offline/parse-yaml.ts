import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { checkHeapForMatches } from './heap.ts';
import { InputError, MAX_DEPTH, overLimit, SAVE_AGAIN, tooDeep } from './limits.ts';
import { lineBreaksIn } from './parsed.ts';

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);
/** Each of these may begin a value, or another part of a string. */
const MARK = /[,:?[{\\']|-\s/g;
/** Without aliases, a text holds fewer values than characters. */
const MAX_VALUES_FROM_ALIASES = 1_000_000;

/** The values in some YAML text that begins at `line` of its file. */
export function parseYaml(text: string, line: number): unknown[] {
  checkHeapForMatches(text, MARK, 'yamlMark', line);
  try {
    const documents = loadAll(text, { schema: SCHEMA, maxDepth: MAX_DEPTH });
    if (text.includes('*')) checkExpansion(documents, text.length + MAX_VALUES_FROM_ALIASES, line);
    return documents;
  } catch (error) {
    throw error instanceof YAMLException ? refusal(error, text, line) : error;
  }
}

/** An alias shares its anchor's value, so a short text can stand for a huge or an endless one. */
function checkExpansion(documents: unknown[], maxValues: number, line: number): void {
  let values = 0;
  const count = (value: unknown, depth: number) => {
    if (depth > MAX_DEPTH) throw tooDeep(line);
    if (++values > maxValues) throw overLimit(`${MAX_VALUES_FROM_ALIASES} values from aliases`, line);
    if (typeof value === 'object' && value !== null)
      for (const item of Object.values(value)) count(item, depth + 1);
  };
  count(documents, 0);
}

function refusal({ reason, mark }: YAMLException, text: string, firstLine: number): InputError {
  const position = Math.min(mark?.position ?? 0, text.trimEnd().length);
  const line = firstLine + lineBreaksIn(text, position);
  if (reason.includes('maxDepth')) return tooDeep(line);
  const fault = text.slice(position).trim().includes('\n') ? 'not valid YAML' : 'cut off or not valid YAML';
  // A reason may go on to quote a tag or an alias of the input's, after some punctuation.
  const why = /(?:^ *|[:-])\u00a0/m.test(text)
    ? 'it has non-breaking spaces in place of ordinary ones'
    : reason.match(/^[\w -]*/)?.[0].trim();
  return new InputError(`is ${fault} at line ${line} (${why}). ${SAVE_AGAIN}`);
}
