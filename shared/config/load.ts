import { readFileSync, statSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { CI_SECRETS, type Config, SECRET_SETTINGS } from '../domain/settings/types.ts';
import { expandVariables, type Variables } from '../domain/settings/variables.ts';
import { messageOf, UsageError } from '../lib/errors.ts';
import { MAX_DEPTH, MAX_VALUES, parseDocument } from './document.ts';
import { describeIssues, MAX_PROBLEMS, type Path } from './issues.ts';
import { resolveConfig } from './resolve.ts';
import { configSchema } from './schema.ts';

const MAX_FILE_BYTES = 1024 * 1024;
/** A section whose lines are all commented out reads as null, and means the same as leaving it out. */
const SECTIONS = ['alerts', 'reaper', 'reap', 'ci', 'rerun', 'rules', 'redact', 'job'];
/** A variable is text, so these settings read theirs as YAML would have. */
const TYPED_SETTINGS = new Set([
  'port',
  'logTail',
  'maxLeasesPerPod',
  'maxPerMinute',
  'minCount',
  'exitCode',
  'retryable',
  'force',
  'protect',
  'self',
  'shortages',
  'suspects',
  'minSelectable',
  'explainOnOwner',
  'comment',
  'attempts',
]);

const SECRETS = new Map<unknown, readonly string[]>([
  ['alerts', SECRET_SETTINGS],
  ['ci', CI_SECRETS],
]);

export interface LoadOptions {
  variables: Variables;
  /** Leave `${NAME}` in the secrets of sinks and CI systems as written, for a config that will be bundled. */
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
  return parseConfig(legacyHookDecode(bytes), file, options);
}

/** Throws one error that lists every problem, each with its line and its path. */
export function parseConfig(text: string, file: string, options: LoadOptions): Config {
  const { value, placeOf } = parseDocument(text, file);
  const refusal = (problems: { path: Path; text: string }[]) =>
    new UsageError(problems.map(({ path, text }) => `${placeOf(path)}: ${text}`).join('\n'));

  const unread: { path: Path; text: string }[] = [];
  const input = toInput(value, file, (written, path) => {
    const key = String(path.findLast((step) => typeof step === 'string') ?? 'the config');
    try {
      return readSetting(written, key, SECRETS.get(path[0])?.includes(key) ?? false, options);
    } catch (error) {
      unread.push({ path, text: `${key}: ${messageOf(error)}` });
      if (unread.length === MAX_PROBLEMS) throw refusal(unread);
      return written;
    }
  });
  if (unread.length > 0) throw refusal(unread);

  const result = configSchema.safeParse(input);
  if (result.success) return resolveConfig(result.data, poolOrder(value));
  // A variable may hold a secret, so a message quotes what the file says.
  const asWritten = toInput(value, file, (written) => written);
  throw refusal(describeIssues(result.error.issues, asWritten));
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

/** Variables are filled in after parsing, so that their values can never change the file's structure. */
function readSetting(written: string, key: string, isSecret: boolean, options: LoadOptions): unknown {
  // The decoder leaves this character in place of each byte that is not UTF-8.
  if (written.includes('\ufffd')) throw new UsageError('this is not UTF-8 text; save the file as UTF-8');
  if (!written.includes('${') || (options.deferSecrets && isSecret)) return written;
  const value = expandVariables(written, options.variables);
  return TYPED_SETTINGS.has(key) && /^([1-9]\d*|0|true|false)$/.test(value) ? JSON.parse(value) : value;
}

/** Plain objects, with every alias written out, and each text passed through `read`. */
function toInput(document: unknown, file: string, read: (text: string, path: Path) => unknown): unknown {
  let [values, characters] = [0, 0];
  const overLimit = (limit: string) =>
    new UsageError(`${file}: with its aliases written out, the config is over the limit of ${limit}`);
  function copy(value: unknown, path: Path): unknown {
    if (++values > MAX_VALUES) throw overLimit(`${MAX_VALUES} values`);
    if (path.length > MAX_DEPTH) throw overLimit(`${MAX_DEPTH} levels of nesting`);
    if (typeof value === 'string') {
      characters += value.length;
      if (characters > 16 * MAX_FILE_BYTES) throw overLimit('16 MB of text');
      return read(value, path);
    }
    if (Array.isArray(value)) return value.map((item, index) => copy(item, [...path, index]));
    if (!(value instanceof Map)) return value;
    return Object.fromEntries(
      [...value]
        .filter(([key, item]) => item !== null || !SECTIONS.includes(key) || path.at(-1) === 'pools')
        .map(([key, item]) => [nameOf(key), copy(item, [...path, nameOf(key)])]),
    );
  }
  return copy(document, []);
}

/** YAML also allows a list or a map as a key. No setting has such a name. */
const nameOf = (key: unknown) => (typeof key === 'object' && key !== null ? '{…}' : String(key));

function poolOrder(document: unknown): string[] {
  const pools: unknown = document instanceof Map && document.get('pools');
  return pools instanceof Map ? [...pools.keys()].map(nameOf) : [];
}
