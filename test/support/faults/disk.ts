import { execFileSync } from 'node:child_process';
import { tool } from '../tools.ts';

export const canFillDisk = Boolean(tool('prlimit'));

/**
 * The disk of a spawned `serve`: `diskOf(service.child).fill()`. It needs no root, since it lowers the process's
 * limit on file size, and the kernel then refuses its writes. The service notices at its next write, within 5 s.
 */
export function diskOf({ pid }) {
  const limit = (bytes) => void execFileSync(tool('prlimit'), ['--pid', String(pid), `--fsize=${bytes}:`]);
  // LMDB's two header pages are overwritten in place, which a full disk allows too.
  const headers = 2 * Number(execFileSync('getconf', ['PAGESIZE']));
  return { fill: () => limit(headers), free: () => limit('unlimited') };
}
