import { oneLine } from '../../lib/text.ts';
import { linesOf } from './lines.ts';

/** Less than is left of the start of a telling line that was abridged. */
const HEAD = 120;

/** Where a telling line stands in its log, from 1. It was cleaned, and may have been shortened or joined to the next. */
export function lineNumberOf(log: string, telling: string): number | null {
  const lines = log.split('\n').map((raw) => linesOf(raw).map(oneLine));
  const tests = [
    (line: string) => line === telling,
    (line: string) => line.includes(telling.slice(0, HEAD)),
    (line: string) => line.endsWith(':') && telling.startsWith(line.replace('##[error]', '')),
  ];
  return tests.map((test) => lines.findLastIndex((parts) => parts.some(test)) + 1).find(Boolean) ?? null;
}
