import { messageOf } from '../../lib/errors.ts';
import { isRun, type Path, pathsOf, type Run } from './pattern-paths.ts';

/** Lets a pattern pass only if a search with it is sure to take a bounded number of steps for each character. */

const MAX_COST = 2000;

type AreApart = (a: string, b: string) => boolean;

/** Asks the engine itself whether two kinds of character have none in common. */
function apartness(): AreApart {
  const known = new Map<string, boolean>();
  return (a, b) => {
    const both = `(?=${a})${b}`;
    if (!known.has(both)) known.set(both, !new RegExp(both).test(everyCharacter()));
    return known.get(both) === true;
  };
}

let characters: string | undefined;
function everyCharacter(): string {
  characters ??= Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code)).join('');
  return characters;
}

/** At how many places a search can enter one stretch of the run's characters. Each entry reads it to its end. */
function entriesTo({ chars }: Run, before: Path, areApart: AreApart): number {
  let entries = 1;
  for (const step of before.toReversed()) {
    if (!isRun(step)) {
      if (step.behind && areApart(step.behind, chars)) return entries;
    } else if (!areApart(step.chars, chars)) entries += step.max;
    else if (step.min > 0) return entries;
  }
  return Infinity;
}

/** Whether what follows fails at once wherever the run gives a character back. */
function endsClearly({ chars }: Run, after: Path, areApart: AreApart): boolean {
  for (const step of after) {
    if (!isRun(step) || !areApart(step.chars, chars)) return false;
    if (step.min > 0) break;
  }
  return true;
}

/** Works from the end: `cost` is that of the steps after this one. */
function costOfPath(path: Path, areApart: AreApart): number {
  let [cost, canFail, readsFar] = [0, false, false];
  for (const [i, step] of [...path.entries()].reverse()) {
    if (!isRun(step)) cost += 1 + costOfLookaround(step.inside);
    // With nothing left to fail, what a run reads is matched, and so never read again.
    else if (step.min === step.max || !canFail) cost += Math.max(1, step.min);
    else {
      const isClear = endsClearly(step, path.slice(i + 1), areApart);
      if (step.max < Infinity)
        cost = step.max + (isClear && !readsFar ? cost : (step.max - step.min + 1) * cost);
      else if (readsFar && !isClear) return Infinity;
      else [cost, readsFar] = [entriesTo(step, path.slice(0, i), areApart) * (cost + 1), true];
    }
    canFail ||= !isRun(step) || step.min > 0;
  }
  return cost;
}

/** What a lookaround reads is read again, so every way through it counts in full. */
function costOfLookaround(paths: Path[]): number {
  const costOf = (path: Path) =>
    path.reduceRight(
      (cost, step) =>
        isRun(step) ? step.max + (step.max - step.min + 1) * cost : cost + costOfLookaround(step.inside),
      1,
    );
  return paths.reduce((sum, path) => sum + costOf(path), 0);
}

function costOf(pattern: string): number {
  const areApart = apartness();
  return pathsOf(pattern).reduce((sum, path) => sum + costOfPath(path, areApart), 0);
}

/** Why a pool may not mask with this pattern. The answer never quotes it, since it may be a secret itself. */
export function patternProblem(pattern: string): string | undefined {
  try {
    new RegExp(pattern);
  } catch (error) {
    return `not a valid regular expression: ${messageOf(error).split(': ').at(-1)}`;
  }
  try {
    return costOf(pattern) <= MAX_COST
      ? undefined
      : 'it could run away on a long log; give each repeat but the last a small limit, such as {1,100} in place of +';
  } catch (error) {
    return messageOf(error);
  }
}
