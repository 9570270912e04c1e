import { createWriteStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import yazl from 'yazl';

/**
 * The same files always give the same bytes, so that a deploy with no change uploads nothing.
 * @param {string} folder @param {string} file
 */
export async function zipFolder(folder, file) {
  const zip = new yazl.ZipFile();
  const options = { mtime: new Date(2000, 0), forceDosTimestamp: true, mode: 0o100644 };
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
    const path = join(folder, name);
    if (statSync(path).isFile()) zip.addBuffer(readFileSync(path), name.replaceAll(sep, '/'), options);
  }
  zip.end();
  await pipeline(zip.outputStream, createWriteStream(file));
}
