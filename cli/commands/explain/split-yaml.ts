import { array, type Json, object } from '../../../shared/lib/json.ts';
import { cutOff, MAX_OBJECT_LENGTH, tooLong } from './limits.ts';
import { parseBlockYaml } from './parse-block-yaml.ts';
import { parseYaml } from './parse-yaml.ts';
import type { Piece, Splitter } from './piece.ts';

/** The parser needs a hundred times the size of its text. Below this a document stays whole, anchors and all. */
const BATCH = 128 * 1024;

/** YAML has no closing bracket to miss, but every stored pod has a phase, and kubectl writes it near the end. */
const isHalfAPod = ({ kind, metadata, status }: Json, endsMidLine: boolean) =>
  kind === 'Pod' &&
  !object(status).phase &&
  Boolean(object(metadata)[endsMidLine ? 'creationTimestamp' : 'resourceVersion']);

/** Parts YAML into documents, and a long List into batches of items, by its lines alone. */
export class YamlSplitter implements Splitter {
  private line: number;
  private firstLine: number;
  private unfinished = '';
  private text = '';
  private keys = new Set<string>();
  /** The sequence being read: where its unparsed items begin, and the dash that starts each. */
  private list: { offset: number; line: number; dash?: string } | undefined;

  constructor(firstLine: number) {
    this.line = firstLine;
    this.firstLine = firstLine;
  }

  *push(text: string): Generator<Piece> {
    const lines = text.split('\n');
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() ?? '';
    for (const line of lines) yield* this.take(line);
    if (this.text.length + this.unfinished.length > MAX_OBJECT_LENGTH)
      throw tooLong(this.list?.line ?? this.firstLine);
  }

  end(): Piece[] {
    const pieces = [...this.take(this.unfinished), ...this.endDocument()];
    const last = pieces.at(-1);
    if (last && isHalfAPod(object(last.value), this.unfinished !== '')) throw cutOff(last.line);
    return pieces;
  }

  private take(line: string): Piece[] {
    const key = line.match(/^(\w+):(?: |$)/)?.[1];
    // A repeated key begins the next object: `kubectl get -o yaml >> FILE` writes no `---`.
    const isNext = /^---(\s|$)/.test(line) || (key !== undefined && this.keys.has(key));
    const pieces = isNext ? this.endDocument() : key ? [] : this.endBatchAt(line);
    if (this.keys.size === 0 && !this.list && /^-( |$)/.test(line))
      this.list = { offset: this.text.length, line: this.line, dash: '-' };
    // Directives belong to the `---` after them, and kubectl's YAML needs none.
    this.text += /^%(YAML|TAG) /.test(line) ? '\n' : `${line}\n`;
    this.line++;
    if (key) {
      this.keys.add(key);
      this.list = /^items:\s*(#.*)?$/.test(line) ? { offset: this.text.length, line: this.line } : undefined;
    }
    return pieces;
  }

  private endBatchAt(line: string): Piece[] {
    const { list } = this;
    if (!list) return [];
    list.dash ??= line.match(/^ *-(?= |$)/)?.[0];
    if (!list.dash || this.text.length - list.offset < BATCH || !line.startsWith(`${list.dash} `)) return [];
    const batch = this.text.slice(list.offset);
    // Parsed strings are slices that would keep the whole file in memory; their copies are not.
    const items = structuredClone(array(parseBlockYaml(batch) ?? parseYaml(batch, list.line)[0]));
    const pieces = items.map((value): Piece => ({ part: 'item', value, line: list.line }));
    this.text = this.text.slice(0, list.offset);
    this.firstLine += this.line - list.line;
    list.line = this.line;
    return pieces;
  }

  private endDocument(): Piece[] {
    const { text, firstLine: line } = this;
    this.text = '';
    this.firstLine = this.line;
    this.keys.clear();
    this.list = undefined;
    return parseYaml(text, line)
      .filter((value) => value !== null)
      .map((value) => ({ part: 'document', value, line }));
  }
}
