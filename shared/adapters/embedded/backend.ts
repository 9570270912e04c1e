import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { DamagedDataError, DiskFullError, messageOf, UsageError } from '../../lib/errors.ts';
import type { BackendAdapter, BackendLocation, HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import { inProcessBackend } from '../in-process-backend.ts';
import { lockFolder } from './data-lock.ts';
import { checkTable } from './integrity.ts';
import { LmdbTable } from './lmdb-table.ts';
import { obstacleToWriting, ROOM_TO_RESUME } from './room.ts';

/** LMDB in a folder, and queues in memory. `unlock` is called once the table is closed. */
export function embeddedBackend(
  folder: string,
  clock: Clock,
  log: Log,
  unlock?: () => Promise<void>,
): HostedBackend {
  checkTable(folder);
  const { hosting, setPaused } = inProcessBackend(
    {
      observationsPerBatch: 128,
      reapsAtOnce: 64,
      probe: () => table.isFull && !obstacleToWriting(folder, ROOM_TO_RESUME) && resume(),
      async removeExpired() {
        // The file never shrinks, so where the table itself has filled the disk, this is the only room that comes.
        if ((await table.removeExpired(clock.now())) > 0 && table.isFull) resume();
        return false;
      },
    },
    clock,
    log,
  );
  const pause = () => {
    setPaused(true);
    log.error(
      'the disk is full or cannot be written; nothing is stored, deleted or sent until there is room',
      { data: folder },
    );
  };
  let resumedAt = 0;
  const resume = (): void => {
    resumedAt = clock.now();
    table.resume();
    setPaused(false);
    log.info('the disk has room again', { data: folder });
  };
  const table: LmdbTable = new LmdbTable(folder, pause, unlock);
  const { ino, birthtimeMs } = statSync(folder);
  return {
    ...hosting,
    table,
    place: `${hostname()} ${resolve(folder)}`,
    identity: `${ino} ${birthtimeMs}`,
    storageFault: () => (table.isFull ? new DiskFullError().message : undefined),
    recoveredAt: () => (table.isFull ? clock.now() : resumedAt),
  };
}

function folderOf({ data }: BackendLocation): string {
  if (data !== undefined) return data;
  throw new UsageError(
    'name the data folder with --data (podvigil doctor prints it), or choose another --backend.',
  );
}

const holdsData = (folder: string) => existsSync(join(folder, 'table.mdb'));

export const open: BackendAdapter['open'] = async (where, clock, log) =>
  embeddedBackend(folderOf(where), clock, log, lockFolder(folderOf(where)));

export const openTable: BackendAdapter['openTable'] = async (where, use) => {
  const folder = folderOf(where);
  if (use === 'read' && !holdsData(folder))
    throw new UsageError(`${folder} holds no data of podvigil's: it has no table.mdb.`);
  const unlock = use === 'write' ? lockFolder(folder) : undefined;
  checkTable(folder);
  return new LmdbTable(folder, undefined, unlock);
};

export const check: BackendAdapter['check'] = async (where, trial) => {
  const folder = folderOf(where);
  try {
    let existing = resolve(folder);
    while (!existsSync(existing)) existing = dirname(existing);
    if (!statSync(existing).isDirectory()) throw new UsageError(`${existing} is not a folder`);
    accessSync(existing, constants.W_OK | constants.X_OK);
    if (holdsData(folder)) await trial((clock, log) => embeddedBackend(folder, clock, log));
    return [{ detail: `embedded, in ${folder}` }];
  } catch (error) {
    if (error instanceof DamagedDataError)
      return [{ detail: error.message, fix: 'Stop any podvigil that uses the folder first.' }];
    const fix = 'Choose a folder that this user can write with --data.';
    return [{ detail: `cannot use ${folder}: ${messageOf(error)}`, fix, error }];
  }
};
