import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readLog } from '../../shared/domain/logs/read-log.ts';
import { type Figure, type Result, show } from '../result.ts';
import { ROOT } from '../support/borrowed.mjs';
import { median, range } from '../support/measure.ts';

const SIZE = 65_536;
const filled = (text: string) => text.repeat(Math.ceil(SIZE / text.length)).slice(-SIZE);

/** CPU time, which other work on the machine changes least. */
function msToRead(text: string): number {
  const rounds = range(5).map(() => {
    const before = process.cpuUsage();
    for (let i = 0; i < 5; i++) readLog(text);
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 5000;
  });
  return median(rounds);
}

function slowest(what: string, texts: string[]): Figure {
  const times = texts.map((text) => msToRead(filled(text)));
  const detail = `the slowest of ${times.length}; the median is ${show(median(times))} ms`;
  return { what, value: Math.max(...times), unit: 'ms', target: { atMost: 5 }, detail };
}

/** Each log case repeated to fill a tail, and texts made to slow a pattern down. */
export async function logs(): Promise<Result> {
  const cases = readFileSync(join(ROOT, 'test/fixtures/cases/logs.jsonl'), 'utf8').trim().split('\n');
  const real = cases.map((line): string => JSON.parse(line).log);
  // The first readings compile the patterns.
  for (const log of real) readLog(filled(log));
  const units = ['a', ' ', '\u001b[', '\r', 'a\n', '1:', 'Error: "', 'exit ', 'a.', '1%|'];
  const hostile = units.flatMap((unit) => [unit, `${unit.repeat(590 / unit.length)}x\n`]);
  return { figures: [slowest('Reading a 64 KB log', real), slowest('Reading a hostile 64 KB log', hostile)] };
}
