import { createWriteStream, statSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { BackendFlags } from '../../../server/backends.ts';
import { withTable } from '../../../server/backends.ts';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import { plural } from '../../../shared/lib/text.ts';
import { systemClock } from '../../../shared/ports/clock.ts';
import { portableItems } from '../../../shared/store/backup.ts';
import { toLines } from './format.ts';

export async function exportTo(file: string, flags: BackendFlags): Promise<void> {
  if (file !== '-' && statSync(file, { throwIfNoEntry: false })?.isFile() === false)
    throw new UsageError(`${file} is not a plain file. Leave it out to write to stdout.`);
  let total = 0;
  await withTable(flags, 'read', (table) => {
    const lines = toLines(portableItems(table, systemClock), (count) => {
      total = count;
    });
    return file === '-' ? pipeline(lines, process.stdout) : replace(file, lines);
  });
  process.stderr.write(`Exported ${plural(total, 'record')}.\n`);
}

/** An export that fails leaves the last good one in place. It holds logs and lease ids, so only its owner may read it. */
async function replace(file: string, lines: AsyncIterable<string>): Promise<void> {
  const draft = `${file}.${process.pid}.part`;
  try {
    await pipeline(lines, createWriteStream(draft, { mode: 0o600, flush: true }));
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw new UsageError(`cannot export to ${file}: ${messageOf(error)}`);
  }
}
