import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { sum } from './measure.ts';

/** A running child's memory and CPU time, from Linux's /proc. */
export function gaugesOf({ pid }: ChildProcess) {
  const proc = (file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const megabytes = (field: string) =>
    (Number(proc('status').match(`${field}:\\s+(\\d+)`)?.[1]) * 1024) / 1e6;
  return {
    /** Resident, the pages of LMDB's file included. */
    peakMb: () => megabytes('VmHWM'),
    /** Resident, without the file pages that the kernel may drop. */
    ownMb: () => megabytes('RssAnon'),
    /** User and system time of all its threads, which Linux counts in ticks of 10 ms. */
    cpuMs: () => sum(proc('stat').split(') ')[1]?.split(' ').slice(11, 13).map(Number) ?? []) * 10,
  };
}

/** The CPU time that the hypervisor has given to other machines while this one had work to do. */
export const stolenMs = (): number => Number(readFileSync('/proc/stat', 'utf8').split(/\s+/)[8]) * 10;
