import { object } from '../../../shared/lib/json.ts';
import { InputError, MAX_DEPTH } from './limits.ts';
import { parseYaml } from './parse-yaml.ts';

const ENTRY = /^(\.|[A-Za-z]\S*):(?: (.+))?$/;
const KEYWORD = /^(true|false|null)$/i;
/** These read the same in JSON. */
const LITERAL = /^(true|false|null|\{\}|\[\]|0|[1-9]\d{0,14}|"[ !#-[\]-~]*")$/;
const PLAIN = /^(?:[\w/]|--?[a-z])(?!.*(?:: | #))[ -~]*(?<![ :])$/;

class NotSimple extends Error {}

/**
 * A fast path for the items of a long List. It follows the indentation that kubectl writes, reads one-line
 * scalars itself, and hands every other scalar to the library. Undefined for any other layout, or a fault.
 */
export function parseBlockYaml(text: string): unknown {
  try {
    return new BlockReader(text).read();
  } catch (error) {
    if (error instanceof NotSimple || error instanceof InputError) return undefined;
    throw error;
  }
}

class BlockReader {
  private readonly lines: string[];
  private at = 0;

  constructor(text: string) {
    this.lines = text.replace(/\n$/, '').split('\n');
  }

  read(): unknown {
    const value = this.block(this.indent());
    if (this.indent() !== -1) throw new NotSimple();
    return value;
  }

  /** Moves to the next line that is not blank, and gives its indentation; -1 at the end. */
  private indent(): number {
    for (; this.at < this.lines.length; this.at++) {
      const indent = this.rest(0).search(/[^ ]/);
      if (indent !== -1) return indent;
    }
    return -1;
  }

  private rest(column: number): string {
    return this.lines[this.at]?.slice(column) ?? '';
  }

  private isItemAt(indent: number): boolean {
    return this.indent() === indent && this.rest(indent).startsWith('- ');
  }

  private block(indent: number): unknown {
    if (indent === -1 || indent > MAX_DEPTH) throw new NotSimple();
    return this.isItemAt(indent) ? this.sequence(indent) : this.mapping(indent);
  }

  private sequence(indent: number): unknown[] {
    const items = [];
    while (this.isItemAt(indent)) {
      const rest = this.rest(indent + 2);
      if (ENTRY.test(rest)) {
        this.lines[this.at] = ' '.repeat(indent + 2) + rest;
        items.push(this.block(indent + 2));
      } else items.push(this.scalar(indent, rest));
    }
    return items;
  }

  private mapping(indent: number): Record<string, unknown> {
    const entries: Record<string, unknown> = {};
    while (this.indent() === indent) {
      const [, key, rest] = this.rest(indent).match(ENTRY) ?? [];
      if (!key || KEYWORD.test(key)) throw new NotSimple();
      entries[key] = rest ? this.scalar(indent, rest) : this.nested(indent);
    }
    return entries;
  }

  private nested(indent: number): unknown {
    this.at++;
    return this.indent() > indent || this.isItemAt(indent) ? this.block(this.indent()) : null;
  }

  private scalar(indent: number, text: string): unknown {
    const first = this.at++;
    if (this.indent() <= indent) {
      if (LITERAL.test(text)) return JSON.parse(text);
      if (PLAIN.test(text) && !KEYWORD.test(text) && Number.isNaN(Number(text))) return text;
    }
    while (this.indent() > indent) this.at++;
    const [entry] = parseYaml(`${this.lines.slice(first, this.at).join('\n')}\n`, 0);
    return Array.isArray(entry) ? entry[0] : Object.values(object(entry))[0];
  }
}
