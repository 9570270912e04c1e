import { CORE_SCHEMA, loadAll, mergeTag } from 'js-yaml';
import { Composer, type CST, Lexer, Parser } from 'yaml';
import { InputError, MAX_ALIASES, MAX_DEPTH, SAVE_AGAIN, tooDeep } from './limits.ts';
import { lineBreaksIn } from './parsed.ts';

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);

/** The values in some YAML text that begins at `line` of its file. */
export function parseYaml(text: string, line: number): unknown[] {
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
  // The check for repeated keys takes quadratic time.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  return [...composer.compose(tokensOf(text, line))].map((document) => {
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
      return structuredClone(document.toJS({ maxAliasCount: MAX_ALIASES }));
    } catch {
      throw new InputError(
        `has YAML aliases that name no anchor, or expand past the limit of ${MAX_ALIASES}, at or after line ${line}. ${SAVE_AGAIN}`,
      );
    }
  });
}

/** Depth is checked while lexing, before anything recurses. */
function* tokensOf(text: string, line: number): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH + 2) throw tooDeep(line + lineBreaksIn(text, parser.offset));
  }
  yield* parser.end();
}
