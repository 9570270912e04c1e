import { earliest, latest, SECOND } from '../lib/time.ts';
import type { PodRecord } from './records/pod.ts';
import type { StatusRecord } from './records/watcher.ts';

/** How far the table can be trusted to match the cluster. */

/** What the watcher says of itself. It travels behind the observations, so its arrival shows that they are in. */
export type WatcherStatus =
  | { type: 'heartbeat'; at: number; epoch: number; connected: boolean }
  | { type: 'census'; at: number; total: number; notReady: number };

const HEARTBEAT_COUNTS_FOR = 30 * SECOND;

export const isCaughtUp = ({ beat }: StatusRecord, now: number): boolean =>
  beat?.connected === true && now - beat.at < HEARTBEAT_COUNTS_FOR;

export const isStale = (status: StatusRecord, now: number, staleAfter: number): boolean =>
  !isCaughtUp(status, now) && now - (status.contactAt ?? 0) > staleAfter;

/** Order-free: the later report wins. */
export function mergeWatcherStatus(status: StatusRecord, report: WatcherStatus): StatusRecord | undefined {
  const { at } = report;
  if (report.type === 'census') {
    return at >= (status.nodes?.at ?? 0)
      ? { ...status, nodes: { at, total: report.total, notReady: report.notReady } }
      : undefined;
  }
  const { epoch, connected } = report;
  return {
    ...status,
    beat: at >= (status.beat?.at ?? 0) ? { at, epoch, connected } : status.beat,
    contactAt: latest(status.contactAt, connected ? at : undefined),
    firstBeatAt: earliest(status.firstBeatAt, at),
  };
}

/** Time alone makes a pod stuck or lost only while the table is caught up. Otherwise its clock stands still. */
export const trustedTime = ({ vouchedAt }: PodRecord, status: StatusRecord, now: number): number =>
  isCaughtUp(status, now) ? now : Math.min(now, Math.max(status.contactAt ?? 0, vouchedAt));
