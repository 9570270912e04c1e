import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Enough for several commits, so that work does not resume only to stop again. */
export const ROOM_TO_RESUME = 4 * 1024 * 1024;

/** Finds out by writing, since free space says nothing of quotas and limits. Returns what stood in the way. */
export function obstacleToWriting(folder: string, bytes: number): unknown {
  const file = join(folder, 'room.probe');
  try {
    try {
      // Random, because a file system that compresses finds room for any number of zeros.
      writeFileSync(file, randomBytes(bytes));
    } finally {
      rmSync(file, { force: true });
    }
    return undefined;
  } catch (error) {
    return error;
  }
}
