import { createHash } from 'node:crypto';
import * as z from 'zod';
import { NewerFormatError, UsageError } from '../../../shared/lib/errors.ts';
import { object, tryParseJson } from '../../../shared/lib/json.ts';
import { linesIn } from '../../../shared/lib/streams.ts';
import { iso } from '../../../shared/lib/time.ts';
import { VERSION } from '../../../shared/lib/version.ts';
import type { PortableItem } from '../../../shared/store/backup.ts';
import { FORMAT } from '../../../shared/store/collection.ts';

/** An export is JSON Lines: a header, a line for each item, and a trailer with their count and digest. */

const LAYOUT = 1;
/** DynamoDB's 400 KB are of a deflated body. */
const LONGEST_LINE = 16_000_000;

const indexKey = z.strictObject({ partition: z.string().min(1), sort: z.string().min(1) }).optional();
const portableItem = z.strictObject({
  pk: z.string().regex(/^[^#]*#[^#]+#/),
  sk: z.string().min(1),
  format: z.int().min(1),
  body: z.looseObject({}),
  brief: z.unknown().optional(),
  indexes: z.strictObject({ list: indexKey, due: indexKey, name: indexKey, node: indexKey }),
  expiresAt: z.number().optional(),
});

/** PowerShell reads a program's output in the console's code page, which would garble anything else. */
const inAscii = (json: string) =>
  json.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

export async function* toLines(items: AsyncIterable<PortableItem>, onEnd: (count: number) => void) {
  const header = { podvigil: 'export', layout: LAYOUT, release: VERSION, at: iso(Date.now()) };
  yield `${JSON.stringify(header)}\n`;
  const hash = createHash('sha256');
  let count = 0;
  for await (const item of items) {
    const line = inAscii(JSON.stringify(item));
    hash.update(line);
    count++;
    yield `${line}\n`;
  }
  yield `${JSON.stringify({ podvigil: 'end', items: count, sha256: hash.digest('hex') })}\n`;
  onEnd(count);
}

/** Throws at the first fault, which may be in the last line. So read it through once before trusting any item. */
export async function* fromText(text: AsyncIterable<string>, name: string): AsyncGenerator<PortableItem> {
  const fault = (what: string) => new UsageError(`${name} ${what}. Nothing was imported.`);
  const newer = (what: string) =>
    new NewerFormatError(`${name} has ${what}, so a newer release wrote it: upgrade podvigil.`);
  const hash = createHash('sha256');
  let number = 0;
  let count = 0;
  let hasBegun = false;
  let hasEnded = false;
  for await (const lines of linesIn(text, LONGEST_LINE))
    for (const { line, cutBy } of lines) {
      number++;
      if (!line.trim()) continue;
      const value = object(tryParseJson(line));
      if (!hasBegun) {
        if (line.startsWith('\x1f')) throw fault('is compressed; pipe it through gunzip');
        if (value.podvigil !== 'export') throw fault('does not begin as the output of podvigil export does');
        if (value.layout !== LAYOUT) throw newer(`layout ${Number(value.layout)}`);
        hasBegun = true;
      } else if (hasEnded) {
        throw fault(`goes on after its trailer, at line ${number}`);
      } else if (value.podvigil === 'end') {
        if (value.items !== count)
          throw fault(`has ${count} records, but its trailer counts ${Number(value.items)}`);
        if (value.sha256 !== hash.digest('hex')) throw fault('was changed or damaged: its checksum is wrong');
        hasEnded = true;
      } else if (cutBy !== 'end') {
        if (Number(value.format) > FORMAT) throw newer(`a record of format ${Number(value.format)}`);
        const { data, error } = portableItem.safeParse(value);
        if (!data)
          throw fault(
            `is damaged: line ${number} is not a record (see its ${error.issues[0]?.path.join('.') || 'keys'})`,
          );
        hash.update(line);
        count++;
        yield data;
      }
    }
  if (!hasEnded)
    throw fault(hasBegun ? `is cut short: it ends at line ${number}, with no trailer` : 'is empty');
}
