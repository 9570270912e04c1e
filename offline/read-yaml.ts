import { array, type Json, object } from '../shared/lib/json.ts';
import { checkHeap } from './heap.ts';
import { cutOff, MAX_OBJECT_LENGTH, tooLong } from './limits.ts';
import { parseYaml } from './parse-yaml.ts';
import type { Parsed } from './parsed.ts';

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
