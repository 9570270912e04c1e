import { earliest, latest, liesAhead, SECOND } from '../lib/time.ts';
import type { PodRecord } from './records/pod.ts';
import type { StatusRecord } from './records/watcher.ts';

/** How far the table can be trusted to match the cluster. */

export interface NamespaceTrouble {
  namespace: string;
  reason: string;
}

interface Heartbeat {
  type: 'heartbeat';
  at: number;
  epoch: number;
  connected: boolean;
  /** The exceptions to `connected`. */
  behind?: NamespaceTrouble[];
  skewMs?: number;
}

/** What the watcher says of itself. It travels behind the observations, so its arrival shows that they are in. */
export type WatcherStatus = Heartbeat | { type: 'node-counts'; at: number; total: number; notReady: number };

const HEARTBEAT_COUNTS_FOR = 30 * SECOND;

/** A time in the future would vouch for the table, and outrank every later report. */
export function withoutFuture(status: StatusRecord, now: number): StatusRecord {
  const past = (time: number | undefined) => (time === undefined || liesAhead(time, now) ? undefined : time);
  const { heartbeat, nodes, behind } = status;
  return {
    ...status,
    heartbeat: heartbeat && { ...heartbeat, at: past(heartbeat.at) ?? 0 },
    nodes: nodes && { ...nodes, at: past(nodes.at) ?? 0 },
    behind: behind?.map((each) => ({ ...each, contactAt: past(each.contactAt) })),
    contactAt: past(status.contactAt),
    firstHeartbeatAt: past(status.firstHeartbeatAt),
  };
}

export const disconnected = (status: StatusRecord): StatusRecord => ({
  ...status,
  heartbeat: status.heartbeat && { ...status.heartbeat, connected: false },
});

/** The status as it holds for some namespaces: that of the one that is furthest behind. */
export function statusIn(status: StatusRecord, includes: (namespace: string) => boolean): StatusRecord {
  const behind = status.behind?.filter(({ namespace }) => includes(namespace)) ?? [];
  if (behind.length === 0) return status.behind ? { ...status, behind: undefined } : status;
  const contactAt = Math.min(...behind.map(({ contactAt = 0 }) => contactAt)) || undefined;
  return { ...disconnected(status), behind, contactAt };
}

export const statusOf = (status: StatusRecord, { namespace }: { namespace: string }): StatusRecord =>
  statusIn(status, (each) => each === namespace);

export const isCaughtUp = ({ heartbeat }: StatusRecord, now: number): boolean =>
  heartbeat?.connected === true && now - heartbeat.at < HEARTBEAT_COUNTS_FOR;

export const isStale = (status: StatusRecord, now: number, staleAfter: number): boolean =>
  !isCaughtUp(status, now) && now - (status.contactAt ?? 0) > staleAfter;

/** Order-free: the later report wins. */
export function mergeWatcherStatus(status: StatusRecord, report: WatcherStatus): StatusRecord | undefined {
  const { at } = report;
  if (report.type === 'node-counts') {
    return at >= (status.nodes?.at ?? 0)
      ? { ...status, nodes: { at, total: report.total, notReady: report.notReady } }
      : undefined;
  }
  const { epoch, connected, skewMs } = report;
  const isLatest = at >= (status.heartbeat?.at ?? 0);
  const behind = report.behind?.map((each) => ({ ...each, contactAt: statusOf(status, each).contactAt }));
  return {
    ...status,
    ...(isLatest && { heartbeat: { at, epoch, connected }, skewMs: skewMs ?? status.skewMs }),
    ...(isLatest && connected && { behind }),
    // A late heartbeat says nothing for the namespaces that it left out, and their list is not kept.
    contactAt: latest(status.contactAt, connected && (isLatest || !behind) ? at : undefined),
    firstHeartbeatAt: earliest(status.firstHeartbeatAt, at),
  };
}

/** Time alone makes a pod stuck or lost only while the table is caught up. Otherwise its clock stands still. */
export function trustedTime({ facts, confirmedAt }: PodRecord, whole: StatusRecord, now: number): number {
  const status = statusOf(whole, facts);
  if (isCaughtUp(status, now)) return now;
  return Math.min(now, Math.max(status.contactAt ?? 0, liesAhead(confirmedAt, now) ? 0 : confirmedAt));
}
