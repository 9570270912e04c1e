import type { Span } from '../../lib/patterns.ts';

/** Finds PEM and PGP private keys. */

const MARKER = /-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
const FULL_LINE = /[A-Za-z0-9+/]{32}|(?:Proc-Type|DEK-Info|Version|Comment|Charset|Hash): /;
const SHORT_LINE = /^(?![A-Z]?[a-z]+$)[A-Za-z0-9+/=]+$/;
const MAX_PREFIX = 200;

const wordsOf = (line: string): string[] => line.match(/\S+/g) ?? [];

/** The length of the first `always` lines and of the key's lines after them. A logger put `prefix` words before each. */
function lengthOfKey(lines: string[], always: number, prefix: number): number {
  let count = always;
  for (const [i, line] of lines.entries()) {
    const words = wordsOf(line);
    const isShort = words.length <= prefix + 1 && SHORT_LINE.test(words.at(-1) ?? '');
    if (i < always || isShort || FULL_LINE.test(line)) count = i + 1;
    else if (words.length > prefix) break;
  }
  return lines.slice(0, count).join('\n').length;
}

/** The kubelet's own cut may have taken a key's beginning, and a crash its end. */
export function privateKeysIn(text: string): Span[] {
  if (!text.includes('PRIVATE KEY')) return [];
  const markers = [...text.matchAll(MARKER)];
  return markers.flatMap(({ 0: marker, 1: kind, index }, i): Span[] => {
    const [previous, next, end] = [markers[i - 1], markers[i + 1], index + marker.length];
    const prefix = wordsOf(
      text
        .slice(Math.max(0, index - MAX_PREFIX), index)
        .split('\n')
        .at(-1) ?? '',
    ).length;
    if (kind === 'BEGIN' && next?.[1] === 'END') return [[index, next.index + next[0].length]];
    if (kind === 'BEGIN')
      return [[index, end + lengthOfKey(text.slice(end, next?.index).split('\n'), 1, prefix)]];
    if (previous?.[1] === 'BEGIN') return [];
    return [[index - lengthOfKey(text.slice(previous?.index, index).split('\n').reverse(), 2, prefix), end]];
  });
}
