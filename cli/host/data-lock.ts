import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { messageOf, UsageError } from '../../shared/errors.ts';

/**
 * Claims a data folder for this process, and returns the function that lets it go. LMDB ties each reader to a
 * file lock that the kernel drops when its process dies, so unlike a pid file this survives `kill -9`.
 */
export function lockFolder(folder: string): () => Promise<void> {
  let lock: ReturnType<typeof open>;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    lock = open({ path: join(folder, 'lock.mdb') });
  } catch (error) {
    throw new UsageError(
      `cannot use ${folder} for data: ${messageOf(error)}. Choose another folder with --data.`,
    );
  }
  const reader = lock.useReadTransaction();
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
  throw new UsageError(
    `the data folder ${folder} is in use by another podvigil (process ${other}). Stop that one, or choose another folder with --data.`,
  );
}
