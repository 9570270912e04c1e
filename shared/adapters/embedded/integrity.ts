import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { DamagedDataError, messageOf, UsageError } from '../../lib/errors.ts';
import { MINUTE } from '../../lib/time.ts';
import { tableOptions } from './lmdb-table.ts';

const DAMAGED = 65;
const CRASHES = ['SIGBUS', 'SIGSEGV', 'SIGABRT', 'SIGFPE', 'SIGILL', 'SIGTRAP'];

/**
 * Reads every record, and begins a write that it takes back, since only a write reads the list of free pages.
 * An error with a positive code is the system's, and says nothing about the file.
 */
const READ_EVERYTHING = `
const { open, ABORT } = require(process.argv[1]);
try {
  const root = open(JSON.parse(process.argv[2]));
  for (const name of ['items', 'entries']) {
    const part = root.openDB({ name, encoding: 'string' });
    root.transactionSync(() => {
      let left = part.getStats().entryCount;
      for (const { value } of part.getRange()) if (!JSON.parse(value) || --left < 0) break;
      if (left !== 0) process.exit(${DAMAGED});
      part.putSync('probe', ' '.repeat(400_000));
      return ABORT;
    });
  }
} catch (error) {
  process.exit(error.code > 0 ? 1 : ${DAMAGED});
}`;

/** LMDB trusts its file, and a damaged one kills the process that reads it. So another process reads it first. */
export function checkTable(folder: string): void {
  const file = join(folder, 'table.mdb');
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.size) return;
    accessSync(file, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new UsageError(
      `cannot use ${folder} for data: ${messageOf(error)}. Choose another folder with --data.`,
    );
  }
  const lmdb = createRequire(import.meta.url).resolve('lmdb');
  const { status, signal } = spawnSync(
    process.execPath,
    ['--input-type=commonjs', '-e', READ_EVERYTHING, lmdb, JSON.stringify(tableOptions(folder))],
    { stdio: 'ignore', timeout: MINUTE, killSignal: 'SIGKILL' },
  );
  // A check that could not finish proves nothing, and is no reason to have anyone throw data away.
  if (status === DAMAGED || CRASHES.includes(signal ?? ''))
    throw new DamagedDataError(
      `the table in the data folder ${folder} is damaged. Restore table.mdb from a backup, or move it away and start again: pods are then read afresh from the cluster, but history, leases, pauses and silences are lost.`,
    );
}
