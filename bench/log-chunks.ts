/** Measures `readLog` on LogChunks. docs/logs.md says how to run it. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readLog } from '../shared/domain/logs/read-log.ts';
import { SIGNALS } from '../shared/domain/logs/signals.ts';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Give the folder that holds samples/ and example-sets/.');
const labels = join(folder, 'example-sets/BuildFailureReason');

const examples = readdirSync(labels, { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.xml'))
  .flatMap((name) => readFileSync(join(labels, name), 'utf8').split('<ExampleDataOfString>').slice(1))
  .map((xml) => {
    const field = (name: string) => xml.split(`<${name}>`)[1]?.split(`</${name}>`)[0] ?? '';
    const log = readFileSync(join(folder, 'samples', field('InputPath').trim()));
    return { log, marked: field('Output').replace(/&#?\w+;/g, '') };
  });

/** Letters and digits alone, since the marked text differs from the log in its colours and escapes. */
const bare = (text: string) => text.replace(/\[[\d;]*[mK]|[^A-Za-z\d]/g, '');

function isRight(line: string | null | undefined, marked: string): boolean {
  const [found, wanted] = [bare(line ?? ''), bare(marked)];
  return found !== '' && wanted !== '' && (wanted.includes(found.slice(0, 60)) || found.includes(wanted));
}

const TAILS: Record<string, (log: Buffer) => string> = {
  'last 64 KB': (log) => log.subarray(-65_536).toString(),
  'last 100 lines': (log) => log.toString().trimEnd().split('\n').slice(-100).join('\n'),
};

for (const [name, tailOf] of Object.entries(TAILS)) {
  const outcomes = examples.map(({ log, marked }) => {
    const tail = tailOf(log);
    const { line, signal } = readLog(tail);
    const lastError = tail.split(/[\r\n]/).findLast((each) => /error/i.test(each));
    return {
      podvigil: isRight(line, marked),
      'last line with error': isRight(lastError, marked),
      'tail holds the end of the marked text': bare(tail).includes(bare(marked).slice(-40)),
      'blamed on the platform': signal !== null && SIGNALS[signal].fault === 'platform',
    };
  });
  console.log(`\n${name}, ${outcomes.length} logs`);
  for (const what of Object.keys(outcomes[0] ?? {}) as (keyof (typeof outcomes)[number])[]) {
    const count = outcomes.filter((outcome) => outcome[what]).length;
    console.log(`  ${what}: ${count} (${Math.round((100 * count) / outcomes.length)}%)`);
  }
}
