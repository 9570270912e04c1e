import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { array, type Json, object } from '../shared/lib/json.ts';
import { lineBreaksIn, type Parsed } from './cursor.ts';
import {
  checkHeap,
  checkHeapForMatches,
  cutOff,
  InputError,
  MAX_DEPTH,
  MAX_OBJECT_LENGTH,
  overLimit,
  SAVE_AGAIN,
  tooDeep,
  tooLong,
} from './limits.ts';

/** A parser needs many times the size of its text. Below this a document stays whole, anchors and all. */
const BATCH = 128 * 1024;

/** YAML has no closing bracket to miss, but every stored pod has a phase, and kubectl writes it near the end. */
const isHalfAPod = ({ kind, metadata, status }: Json, endsMidLine: boolean) =>
  kind === 'Pod' &&
  !object(status).phase &&
  Boolean(object(metadata)[endsMidLine ? 'creationTimestamp' : 'resourceVersion']);

/** Parts YAML into documents, and a long List into batches of items, by its lines alone. */
export function* readYaml(yaml: string, firstLine: number): Generator<Parsed> {
  let line = firstLine;
  let document = { text: '', line, keys: new Set<string>() };
  /** The sequence being read: where its unparsed items begin, and the dash that starts each. */
  let list: { offset: number; line: number; dash?: string } | undefined;

  function* endDocument(): Generator<Parsed> {
    for (const value of parseYaml(document.text, document.line))
      if (value !== null) yield { part: 'document', value, line: document.line };
    document = { text: '', line, keys: new Set() };
    list = undefined;
  }

  function* take(text: string): Generator<Parsed> {
    const key = text.match(/^(\w+):(?: |$)/)?.[1];
    if (list) list.dash ??= text.match(/^ *-(?= |$)/)?.[0];
    // A repeated key begins the next object: `kubectl get -o yaml >> FILE` writes no `---`.
    if (/^---(\s|$)/.test(text) || (key && document.keys.has(key))) yield* endDocument();
    else if (list?.dash && document.text.length - list.offset >= BATCH && text.startsWith(`${list.dash} `)) {
      const [items] = parseYaml(document.text.slice(list.offset), list.line);
      for (const value of array(items)) yield { part: 'item', value, line: list.line };
      document.text = document.text.slice(0, list.offset);
      document.line += line - list.line;
      list.line = line;
    }
    if (document.keys.size === 0 && /^-( |$)/.test(text))
      list ??= { offset: document.text.length, line, dash: '-' };
    // Directives belong to the `---` after them, and kubectl's YAML needs none.
    document.text += /^%(YAML|TAG) /.test(text) ? '\n' : `${text}\n`;
    line++;
    const heldFrom = list?.line ?? document.line;
    if (document.text.length > MAX_OBJECT_LENGTH) throw tooLong(heldFrom);
    checkHeap(line - heldFrom, 'yamlMark', heldFrom);
    if (!key) return;
    document.keys.add(key);
    list = /^items:\s*(#.*)?$/.test(text) ? { offset: document.text.length, line } : undefined;
  }

  const lastLineAt = yaml.lastIndexOf('\n') + 1;
  for (let start = 0; start < lastLineAt; ) {
    const end = yaml.indexOf('\n', start);
    yield* take(yaml.slice(start, end));
    start = end + 1;
  }
  const rest = [...take(yaml.slice(lastLineAt)), ...endDocument()];
  const last = rest.at(-1);
  if (last && isHalfAPod(object(last.value), lastLineAt < yaml.length)) throw cutOff(last.line);
  yield* rest;
}

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);
/** Each of these may begin a value, or another part of a string. */
const MARK = /[,:?[{\\']|-\s/g;
/** Without aliases, a text holds fewer values than characters. */
const MAX_VALUES_FROM_ALIASES = 1_000_000;

/** The values in some YAML text that begins at `line` of its file. */
function parseYaml(text: string, line: number): unknown[] {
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
