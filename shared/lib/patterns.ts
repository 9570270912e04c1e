import { type Context, createContext, Script } from 'node:vm';
import { LRUCache } from 'lru-cache';
import { messageOf } from './errors.ts';

/** Checks and runs the regular expressions that users write. Any of them may run away on some text. */

export type Span = [from: number, to: number];

const TOKEN = /\[\^?\[:\w+:\]|\[(?:\\.|[^\]\\])*\]|\\.|\(\?[a-z-]+[:)]/gs;
const FOREIGN = /^(?:\\.|[^\\])*?(\\[pPAzZQEhHRK]|\\x\{|\\u\{|(?<=^\[.*)\[:\w+:\])/s;

/** Why a pattern is refused. The answer never quotes it, since it may be a secret itself. */
export function patternProblem(pattern: string): string | undefined {
  // Only some versions of Node take flags, and a config must mean the same on each.
  if (pattern.match(TOKEN)?.some((token) => token.startsWith('(')))
    return 'flags are not allowed; write [Tt] for either case';
  try {
    new RegExp(pattern);
  } catch (error) {
    return `not a valid regular expression: ${messageOf(error).split(': ').at(-1)}`;
  }
  const foreign = [pattern, ...(pattern.match(TOKEN) ?? [])]
    .map((part) => part.match(FOREIGN)?.[1])
    .find(Boolean);
  return foreign && `JavaScript would read ${foreign} as plain characters`;
}

/** Milliseconds. A search may take its allowance, and half of the reserve that its patterns have left. */
const allowanceFor = (text: string) => 2 + text.length / 1000;
const FULL_RESERVE = 500;
/** The reserve fills at this rate, so slow searches take at most this share of the process's time. */
const REFILL = 0.05;
const MAX_LISTS = 100;
const MAX_ANSWERS = 1000;
const MAX_REMEMBERED_LENGTH = 300;

interface List {
  expressions: RegExp[];
  reserve: number;
  usedAt: number;
  /** Each limit costs a thread, and most short texts come again. */
  answers: LRUCache<string, Span[][]>;
}

const lists = new LRUCache<string, List>({ max: MAX_LISTS });
let sandbox: { script: Script; context: Context } | undefined;

function listOf(patterns: readonly string[]): List {
  const key = JSON.stringify(patterns);
  const known = lists.get(key);
  if (known) return known;
  const expressions = patterns.map((pattern) => new RegExp(pattern, 'gm'));
  const list: List = {
    expressions,
    reserve: FULL_RESERVE,
    usedAt: 0,
    answers: new LRUCache({ max: MAX_ANSWERS }),
  };
  lists.set(key, list);
  return list;
}

const spansOf = (expression: RegExp, text: string): Span[] =>
  [...text.matchAll(expression)].flatMap(({ 0: found, index }): Span[] =>
    found ? [[index, index + found.length]] : [],
  );

/** Nothing but `vm` can interrupt a regular expression. */
function search(list: List, text: string): Span[][] | undefined {
  sandbox ??= { script: new Script('work()'), context: createContext() };
  const [allowance, began] = [allowanceFor(text), performance.now()];
  let found: Span[][] | undefined;
  sandbox.context.work = () => {
    // A busy machine makes a quick search wait, which is not the patterns' fault. So it is charged by the CPU's time.
    const [before, cpu] = [performance.now(), process.cpuUsage()];
    found = list.expressions.map((each) => spansOf(each, text));
    const { user, system } = process.cpuUsage(cpu);
    list.reserve -= Math.max(0, Math.min((user + system) / 1000, performance.now() - before) - allowance);
  };
  try {
    sandbox.script.runInContext(sandbox.context, { timeout: Math.ceil(allowance + list.reserve / 2) });
  } catch {
    if (!found) list.reserve -= performance.now() - began;
  }
  return found;
}

/** Where each pattern matches, leaving out empty matches. Undefined if the time ran out. */
export function searchInTime(patterns: readonly string[], text: string): Span[][] | undefined {
  if (patterns.length === 0) return [];
  const [list, now] = [listOf(patterns), performance.now()];
  const known = list.answers.get(text);
  if (known) return known;
  list.reserve = Math.min(FULL_RESERVE, list.reserve + (now - list.usedAt) * REFILL);
  list.usedAt = now;
  const found = list.reserve > 0 ? search(list, text) : undefined;
  if (found && text.length <= MAX_REMEMBERED_LENGTH) list.answers.set(text, found);
  return found;
}
