import { CORE_SCHEMA, loadAll, mergeTag } from 'js-yaml';
import { composeYaml, MAX_ALIAS_EXPANSIONS } from '../../../shared/lib/yaml.ts';
import { checkHeap, checkHeapForMatches } from './heap.ts';
import { InputError, MAX_DEPTH, overLimit, SAVE_AGAIN } from './limits.ts';
import { lineBreaksIn } from './parsed.ts';

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);
/** Each of these may begin a value, or another part of a string. */
const MARK = /[,:?[{\\']|-\s/g;

/** The values in some YAML text that begins at `line` of its file. */
export function parseYaml(text: string, line: number): unknown[] {
  checkHeapForMatches(text, MARK, 'yamlMark', line);
  try {
    // Parsed strings are slices that would keep the whole file in memory; their copies are not.
    return structuredClone(loadAll(text, { schema: SCHEMA, maxDepth: MAX_DEPTH, maxAliases: 0 }));
  } catch {
    return parseEdited(text, line);
  }
}

/**
 * js-yaml reads what kubectl writes, several times faster. `yaml` bounds aliases, and forgives what people
 * write: unknown tags, colour codes, a closing bracket in line with its key.
 */
function parseEdited(text: string, line: number): unknown[] {
  let tokens = 0;
  const documents = composeYaml(text, {
    overLimit: (limit, offset) => overLimit(limit, line + lineBreaksIn(text, offset)),
    onToken(token) {
      // A string in double quotes is built a character at a time, and a dozen of those weigh as much as a token.
      tokens += token.startsWith('"') ? 1 + token.length / 12 : 1;
      checkHeap(tokens, 'editedYamlToken', line);
    },
  });
  return documents.map((document) => {
    const [error] = document.errors;
    if (error) {
      // Its message may quote the input, so only the position and the code are taken from it.
      const position = Math.min(error.pos[0], text.trimEnd().length);
      const fault = text.slice(position).trim().includes('\n')
        ? 'is not valid YAML'
        : 'is cut off or not valid YAML';
      const why = error.code.toLowerCase().replaceAll('_', ' ');
      throw new InputError(`${fault} at line ${line + lineBreaksIn(text, position)} (${why}). ${SAVE_AGAIN}`);
    }
    try {
      return structuredClone(document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS }));
    } catch {
      throw new InputError(
        `has YAML aliases that name no anchor, or expand past the limit of ${MAX_ALIAS_EXPANSIONS}, at or after line ${line}. ${SAVE_AGAIN}`,
      );
    }
  });
}
