import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { messageOf, UsageError } from '../../lib/errors.ts';
import { obstacleToWriting } from './room.ts';

/** lmdb crashes if it cannot make its files. */
const ROOM_TO_OPEN = 256 * 1024;

/**
 * Claims a data folder for this process, and returns the function that lets it go. LMDB ties each reader to a
 * file lock that the kernel drops when its process dies, so unlike a pid file this survives `kill -9`.
 */
export function lockFolder(folder: string): () => Promise<void> {
  let lock: ReturnType<typeof open>;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const obstacle = obstacleToWriting(folder, ROOM_TO_OPEN);
    if (obstacle) throw obstacle;
    lock = open({ path: join(folder, 'lock.mdb') });
  } catch (error) {
    const isFull = /^(ENOSPC|EDQUOT)/.test(messageOf(error));
    throw new UsageError(
      `cannot use ${folder} for data: ${messageOf(error)}. ${isFull ? 'Make room there, or choose' : 'Choose'} another folder with --data.`,
    );
  }
  const inUse = (by: string) =>
    new UsageError(
      `the data folder ${folder} is in use by another podvigil (${by}). Stop that one, or choose another folder with --data.`,
    );
  let reader: ReturnType<typeof lock.useReadTransaction>;
  try {
    reader = lock.useReadTransaction();
  } catch {
    // The lock goes by pid, so it cannot even be taken while a process with the same pid holds it.
    throw inUse('in another container');
  }
  const release = () => {
    reader.done();
    return lock.close();
  };
  lock.readerCheck();
  const other = [...lock.readerList().matchAll(/^\s*(\d+) /gm)]
    .map(([, pid]) => Number(pid))
    .find((pid) => pid !== process.pid);
  if (other === undefined) return release;
  void release();
  throw inUse(`process ${other}`);
}
