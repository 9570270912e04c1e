import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import type { BackendFlags } from '../../../server/backends.ts';
import { withTable } from '../../../server/backends.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { messageOf, PodvigilError, UsageError } from '../../../shared/lib/errors.ts';
import { plural } from '../../../shared/lib/text.ts';
import { systemClock } from '../../../shared/ports/clock.ts';
import type { Table } from '../../../shared/ports/table.ts';
import { type PortableItem, restorer } from '../../../shared/store/backup.ts';
import { fromText } from './format.ts';

const BATCH = 256;
const AT_ONCE = 32;

/** The whole export is checked before anything is written. */
export const importFrom = (file: string, flags: BackendFlags & { overwrite?: boolean }): Promise<void> =>
  withPlainFile(file, async (path) => {
    const read = () => fromText(textOf(path), file === '-' ? 'the input' : file);
    let total = 0;
    for await (const _ of read()) total++;
    await withTable(flags, 'write', async (table) => {
      if (!flags.overwrite) await refuseIfUsed(table);
      await store(read(), table).catch((error) => {
        throw new PodvigilError(
          `the import stopped part of the way: ${messageOf(error)}. Run it again with --overwrite.`,
        );
      });
    });
    process.stderr.write(`Imported ${plural(total, 'record')}.\n`);
  });

/** In pieces, since an export may be longer than any string. */
async function* textOf(path: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of createReadStream(path)) {
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8');
    yield decoder.decode(bytes, { stream: true });
  }
}

async function refuseIfUsed(table: Table): Promise<void> {
  for await (const _ of table.scan())
    throw new UsageError(
      'the table already holds data. Import into an empty one, or add --overwrite to mix the two.',
    );
}

async function store(items: AsyncIterable<PortableItem>, table: Table): Promise<void> {
  const restore = restorer(table, systemClock);
  const batch: PortableItem[] = [];
  const flush = () => forEachLimited(batch.splice(0), AT_ONCE, restore);
  for await (const item of items) if (batch.push(item) === BATCH) await flush();
  await flush();
}

/** A pipe can be read only once, so it is copied to a temporary file. */
async function withPlainFile(file: string, work: (path: string) => Promise<void>): Promise<void> {
  const refuse = (doing: string) => (error: unknown) => {
    throw new UsageError(`cannot ${doing}: ${messageOf(error)}`);
  };
  if (file !== '-' && (await stat(file).catch(refuse(`read ${file}`))).isFile()) return work(file);
  const folder = await mkdtemp(join(tmpdir(), 'podvigil-import-')).catch(refuse('make a folder in $TMPDIR'));
  try {
    const copy = join(folder, 'export.jsonl');
    const input = file === '-' ? process.stdin : createReadStream(file);
    await pipeline(input, createWriteStream(copy)).catch(refuse(`copy ${file} to ${folder}`));
    await work(copy);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
