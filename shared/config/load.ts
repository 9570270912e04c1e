import { readFileSync, statSync } from 'node:fs';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, type Scalar, visit } from 'yaml';
import { type Config, SECRET_SETTINGS } from '../domain/settings/types.ts';
import { expandVariables, type Variables } from '../domain/settings/variables.ts';
import { decodeText } from '../lib/decode-text.ts';
import { messageOf, UsageError } from '../lib/errors.ts';
import { oneLine } from '../lib/text.ts';
import { composeYaml, MAX_ALIAS_EXPANSIONS } from '../lib/yaml.ts';
import { describeIssues, type Path } from './issues.ts';
import { resolveConfig } from './resolve.ts';
import { configSchema } from './schema.ts';

const MAX_FILE_BYTES = 1024 * 1024;
/** Several thousand pools, and what the library can hold in a heap of 256 MB. */
const MAX_TOKENS = 200_000;
/** A variable is text, so these settings read theirs as YAML would have. */
const TYPED_SETTINGS = new Set([
  'port',
  'logTail',
  'maxLeasesPerPod',
  'maxPerMinute',
  'minCount',
  'force',
  'protect',
  'self',
  'shortages',
  'suspects',
  'minSelectable',
  'explainOnOwner',
]);

export interface LoadOptions {
  variables: Variables;
  /** Leave `${NAME}` in the sinks' secrets as written, for a config that will be bundled. */
  deferSecrets?: boolean;
}

export function loadConfig(file: string, options: LoadOptions): Config {
  let bytes: Buffer;
  try {
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error('it is larger than 1 MB');
    bytes = readFileSync(file);
  } catch (error) {
    throw new UsageError(`cannot read the config ${file}: ${messageOf(error)}`);
  }
  return parseConfig(decodeText(bytes), file, options);
}

/** Throws one error that lists every problem, each with its line and its path. */
export function parseConfig(text: string, file: string, options: LoadOptions): Config {
  const lineCounter = new LineCounter();
  const place = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const overLimit = (limit: string, offset: number) =>
    new UsageError(`${place(offset)}: the config is over the limit of ${limit}`);
  let tokens = 0;
  const documents = composeYaml(text, {
    lines: lineCounter,
    overLimit,
    onToken(_, offset) {
      if (++tokens > MAX_TOKENS) throw overLimit(`${MAX_TOKENS} YAML tokens`, offset);
    },
  });
  const [syntax] = documents.flatMap(({ errors }) => errors);
  if (syntax)
    throw new UsageError(
      `${place(syntax.pos[0])}: ${oneLine(syntax.message)}${syntaxAdvice(text, syntax.pos[0])}`,
    );

  const [document, second] = documents.filter(
    ({ contents }) => contents && !(isScalar(contents) && contents.value === null),
  );
  if (!document)
    throw new UsageError(`${file} is empty. It needs at least: pools: { default: { namespace: ci } }`);
  if (second)
    throw new UsageError(
      `${place(second.range[0])}: a second YAML document; the config is one, so merge them`,
    );

  const repeated = repeatedKeyOffset(document);
  if (repeated !== undefined) throw new UsageError(`${place(repeated)}: Map keys must be unique`);

  const written = new Map<Scalar, string>();
  const unset = expand(document, options, written).map(
    ({ offset, message }) => `${place(offset)}: ${message}`,
  );
  if (unset.length > 0) throw new UsageError(unset.join('\n'));

  const result = configSchema.safeParse(toInput(document, file));
  if (result.success) return resolveConfig(result.data, poolOrder(document));
  // A variable may hold a secret, so a message quotes what the file says.
  for (const [scalar, value] of written) scalar.value = value;
  const problems = describeIssues(result.error.issues, toInput(document, file));
  throw new UsageError(
    problems.map(({ path, text }) => `${place(offsetOf(document, path))}: ${text}`).join('\n'),
  );
}

/** For settings made from flags, where there is no file to point into. */
export function configFrom(input: unknown): Config {
  const result = configSchema.safeParse(input);
  if (result.success) return resolveConfig(result.data, []);
  throw new UsageError(
    describeIssues(result.error.issues, input)
      .map(({ text }) => text)
      .join('\n'),
  );
}

function repeatedKeyOffset(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) offset ??= key.range?.[0];
        seen.add(key.value);
      }
    },
  });
  return offset;
}

function syntaxAdvice(text: string, offset: number): string {
  const line = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1)[0] ?? '';
  return /[:[,-]\s*[*!]|[[{].*\$\{/.test(line)
    ? '; put quotes around a value that starts with * or !, and around ${NAME} inside [ ] or { }'
    : '';
}

/** Expands after parsing, so that a variable's value can never change the file's structure. */
function expand(document: Document, { variables, deferSecrets }: LoadOptions, written: Map<Scalar, string>) {
  const problems: { offset: number; message: string }[] = [];
  visit(document, {
    Scalar(role, scalar, ancestors) {
      if (role === 'key' || typeof scalar.value !== 'string' || !scalar.value.includes('${')) return;
      const parent = ancestors.at(-1);
      const key = parent && 'key' in parent ? String(parent.key) : '';
      if (deferSecrets && SECRET_SETTINGS.some((setting) => setting === key)) return;
      written.set(scalar, scalar.value);
      try {
        const value = expandVariables(scalar.value, variables);
        scalar.value =
          TYPED_SETTINGS.has(key) && /^([1-9]\d*|0|true|false)$/.test(value) ? JSON.parse(value) : value;
      } catch (error) {
        problems.push({
          offset: scalar.range?.[0] ?? 0,
          message: `${key ? `${key}: ` : ''}${messageOf(error)}`,
        });
      }
    },
  });
  return problems;
}

function toInput(document: Document, file: string): unknown {
  try {
    // A section whose lines are all commented out reads as null, and means the same as leaving it out.
    const reviver = (key: unknown, value: unknown) =>
      value === null && ['alerts', 'reaper', 'reap'].includes(String(key)) ? undefined : value;
    return document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS, reviver });
  } catch (error) {
    throw new UsageError(`${file}: ${oneLine(messageOf(error))}`);
  }
}

/** An object would put a pool named "2024" first, and the first pool that matches wins. */
function poolOrder(document: Document): string[] {
  const pools = document.get('pools');
  return isMap(pools) ? pools.items.map(({ key }) => String(key)) : [];
}

/** Where the path's last key is written, or the nearest of its parents that is. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => String(key) === String(step)) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const written = pair ? pair.key : node;
    if (!isNode(written)) break;
    offset = written.range?.[0] ?? offset;
  }
  return offset;
}
