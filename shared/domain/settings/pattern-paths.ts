import { UsageError } from '../../lib/errors.ts';

/** Spells a valid regular expression out as its paths: one for each way through its alternatives and groups. */

/** `chars` is an expression for one character. */
export interface Run {
  chars: string;
  min: number;
  max: number;
}

/** Consumes nothing. `behind` is the kind of character that it wants before it, where that is known. */
export interface Assertion {
  inside: Path[];
  behind?: string;
}

export type Path = (Run | Assertion)[];

export const isRun = (step: Run | Assertion): step is Run => 'chars' in step;

const MAX_PATHS = 500;
const MAX_STEPS = 1000;
const TOKEN =
  /\[(?:\\.|[^\]\\])*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[A-Za-z]|.)|\((?:\?(?:[:=!]|<[=!]|<[^>]+>))?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gs;
const ANCHORS = new Map([
  ['^', '\\n'],
  ['\\b', '\\W'],
  ['\\B', undefined],
  ['$', undefined],
]);

function joined(heads: Path[], tails: Path[]): Path[] {
  const longest = (paths: Path[]) => Math.max(...paths.map(({ length }) => length));
  if (heads.length * tails.length > MAX_PATHS || longest(heads) + longest(tails) > MAX_STEPS)
    throw new UsageError('it has too many ways to match; repeat fewer groups, or split it into several');
  return heads.flatMap((head) => tails.map((tail) => [...head, ...tail]));
}

function boundsOf(token = ''): [min: number, max: number] | undefined {
  if (/^[*+?]/.test(token)) return [Number(token[0] === '+'), token[0] === '?' ? 1 : Infinity];
  const [, min, comma, max] = token.match(/^\{(\d+)(,?)(\d*)\}/) ?? [];
  return min === undefined ? undefined : [Number(min), Number(comma ? max || Infinity : min)];
}

function repeated(paths: Path[], min: number, max: number): Path[] {
  const [path = []] = paths;
  const runs = path.filter(isRun).filter((run) => run.min === 1 && run.max === 1);
  const [only] = runs;
  if (paths.length === 1 && path.length === 1 && only) return [[{ chars: only.chars, min, max }]];
  if (max > MAX_STEPS) {
    // A group of one length has one way to match, as a single character has.
    const fixed = path.filter(isRun).filter((run) => run.min === run.max);
    if (paths.length > 1 || fixed.length < Math.max(1, path.length))
      throw new UsageError(
        'it could run away: a group that can match in several ways is repeated without limit',
      );
    const chars = `(?:${fixed.map((run) => run.chars).join('|')})`;
    return [[{ chars, min: min * fixed.reduce((sum, run) => sum + run.min, 0), max: Infinity }]];
  }
  const all: Path[] = [];
  let some: Path[] = [[]];
  for (let count = 0; count <= max; count++) {
    if (count > 0) some = joined(some, paths);
    if (count >= min) all.push(...some);
  }
  return joined([[]], all);
}

function lookaround(opening: string, inside: Path[]): Assertion {
  const [path = []] = inside;
  const last = path.at(-1);
  if (inside.length > 1 || !last || !isRun(last) || last.min === 0) return { inside };
  if (opening === '(?<=') return { inside, behind: last.chars };
  const isOneCharacter = opening === '(?<!' && path.length === 1 && last.min === 1;
  return { inside, behind: isOneCharacter ? `(?!${last.chars})[^]` : undefined };
}

export function pathsOf(pattern: string): Path[] {
  const tokens: string[] = pattern.match(TOKEN) ?? [];

  function atom(token: string): Path[] {
    if (/^\\[\dk]/.test(token)) throw new UsageError('it could run away: back-references are not allowed');
    if (/^\\[pPAzZQE]|^\[.*\[:\w+:\]/.test(token))
      throw new UsageError(`JavaScript would read ${token} as plain letters`);
    if (ANCHORS.has(token)) return [[{ inside: [], behind: ANCHORS.get(token) }]];
    if (!token.startsWith('(')) return [[{ chars: token, min: 1, max: 1 }]];
    if (tokens[0]?.startsWith('?')) throw new UsageError('flags are not allowed; write [Tt] for either case');
    const inside = alternatives();
    return /^\(\?<?[=!]/.test(token) ? [[lookaround(token, inside)]] : inside;
  }

  function alternatives(): Path[] {
    const all: Path[] = [];
    let paths: Path[] = [[]];
    for (let token = tokens.shift(); token !== undefined && token !== ')'; token = tokens.shift()) {
      if (token === '|') {
        all.push(...paths);
        paths = [[]];
        continue;
      }
      const next = atom(token);
      const bounds = boundsOf(tokens[0]);
      if (bounds) tokens.shift();
      paths = joined(paths, bounds ? repeated(next, ...bounds) : next);
    }
    return [...all, ...paths];
  }

  return alternatives();
}
