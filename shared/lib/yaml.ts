import { Composer, CST, type Document, Lexer, type LineCounter, Parser } from 'yaml';

const MAX_DEPTH = 100;
export const MAX_ALIAS_EXPANSIONS = 1000;
/** The library searches the whole document for each alias's anchor. */
const MAX_ALIASES = 10_000;

interface ComposeOptions {
  /** Throws when there have been too many, which bounds the size. */
  onToken(text: string, offset: number): void;
  /** Makes the error for a limit such as "100 levels of nesting". */
  overLimit(limit: string, offset: number): Error;
  lines?: LineCounter;
}

/** The documents in some YAML, in bounded time and memory. Repeated keys are left to the caller. */
export function composeYaml(text: string, options: ComposeOptions): Document.Parsed[] {
  // The library keeps an Error for every fault, and their stack traces alone can fill a small heap.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    // Its check for repeated keys takes quadratic time.
    const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
    return [...composer.compose(tokensOf(text, options))];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Limits are checked while lexing, before anything recurses. */
function* tokensOf(text: string, { onToken, overLimit, lines }: ComposeOptions): Generator<CST.Token> {
  lines?.addNewLine(0);
  const parser = new Parser(lines?.addNewLine);
  let aliases = 0;
  for (const lexeme of new Lexer().lex(text)) {
    onToken(lexeme, parser.offset);
    if (CST.tokenType(lexeme) === 'alias' && ++aliases > MAX_ALIASES)
      throw overLimit(`${MAX_ALIASES} aliases`, parser.offset);
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    // The stack also holds the document and the value being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw overLimit(`${MAX_DEPTH} levels of nesting`, parser.offset);
  }
  yield* parser.end();
}
