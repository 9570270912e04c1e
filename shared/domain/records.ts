import type {
  Cause,
  CauseKind,
  DeliverySummary,
  HistoryEntry,
  IncidentSummary,
  ReapAnswer,
  State,
  TimelineEntry,
  Verdict,
} from '../contract.ts';
import type { Alert } from './alerts/alert.ts';
import type { NodeFacts, PodFacts, PodRef } from './facts/types.ts';

/** Everything that is stored. A record with a timer running or an effect not yet done carries `dueAt`. */

/** A change that the alert sinks have yet to hear of. */
export interface PendingNotification {
  sequence: number;
  type: 'state' | 'correction' | 'reaped';
  at: number;
  /** An ambiguous death waits a moment for the Event that may explain it. */
  notBefore: number;
  verdict: Verdict;
  /** What podvigil did, or will do, about the pod. */
  action: string | null;
  /** This trouble has not been counted in an incident yet. */
  fresh: boolean;
  /** The earlier reading of the same death, with another cause. */
  replaces?: Verdict;
}

export interface ReapProgress {
  /** Written before the delete, so that after a crash the same reap is completed. */
  intent?: { at: number; reason: string; verdict: Verdict };
  done?: { at: number; reason: string };
  /** The budget or the API server said no; when to try again. */
  delayed?: { until: number; reason: string };
}

export interface PodRecord {
  facts: PodFacts;
  /** Absent while only an Event has arrived, ahead of the pod itself. */
  verdict?: Verdict;
  /** The pod is known to have been as its facts say at this moment. */
  vouchedAt: number;
  timeline: TimelineEntry[];
  reap: ReapProgress & { answer?: ReapAnswer };
  log?: 'owed' | 'taken';
  notices: PendingNotification[];
  sequence: number;
  /** The cause under which its present trouble has been counted. */
  counted?: CauseKind;
  /** It was long dead when podvigil first ran, so it is nobody's news. */
  quiet?: true;
  dueAt?: number;
  expiresAt?: number;
}

/** What a listing can be narrowed by. */
export interface PodPlacement {
  namespace: string;
  node: string | null;
  labels: Record<string, string>;
}

/** A pod as its pool's index shows it. */
export interface PodSummary extends PodRef, PodPlacement {
  createdAt: number;
  state: State;
  cause: CauseKind | null;
  selectable: boolean;
  atRisk: boolean;
  digest: string;
}

export interface NodeRecord {
  facts: NodeFacts;
  dueAt?: number;
  expiresAt?: number;
}

export interface NodeSummary {
  name: string;
  digest: string;
  down: boolean;
}

export interface HistoryRecord extends HistoryEntry {
  expiresAt: number;
}

export interface HistorySummary extends PodPlacement {
  uid: string;
  pool: string | null;
  event: HistoryEntry['event'];
  state: State;
  cause: CauseKind | null;
}

export interface LogRecord {
  text: string;
  expiresAt: number;
}

export interface LeaseEntry {
  ttl: number;
  grantedAt: number;
  expiresAt: number;
  /** As they were at the grant. A change in either means that the holder's work was lost. */
  restarts: number;
  bootId?: string;
  broken?: { cause: Cause; summary: string };
}

/** All the leases on one pod are one item, so one compare-and-set enforces the limit. */
export interface LeasesRecord {
  pod: PodRef;
  pool: string;
  holds: Record<string, LeaseEntry>;
  /** The pod may carry podvigil's annotations. `owed` until they are known to match the leases. */
  protection?: 'owed' | 'applied';
  writtenAt: number;
}

export interface LeaseCount {
  leases: number;
}

export interface StatusRecord {
  beat?: { at: number; epoch: number; connected: boolean };
  /** The last moment at which the table is known to have matched the cluster. */
  contactAt?: number;
  /** When the watcher first ran, for one that has never reached the cluster. */
  firstBeatAt?: number;
  nodes?: { at: number; total: number; notReady: number };
}

export interface Checkpoint {
  epoch: number;
  /** Where each watch may resume. */
  positions: Record<string, string>;
  /** Pool names and their fingerprints. When these change, the positions no longer serve. */
  pools: Record<string, string>;
  relistAt: number;
}

export interface WatcherRecord {
  leader?: { id: string; expiresAt: number; handsOverAt?: number };
  checkpoint?: Checkpoint;
}

export interface BrakesRecord {
  brakes: { pool: string | null; since: number; until?: number }[];
}

export interface BudgetRecord {
  /** Reaps in each of the last sixty seconds. */
  spent: [second: number, count: number][];
  /** The next free place in the line of pods that were refused. */
  lineEndsAt: number;
}

/** The latest incident of one sink, pool, cause and scope. */
export interface IncidentRecord {
  id: string;
  sink: string;
  pool: string | null;
  scope: string;
  cause: Cause;
  summary: string;
  /** Set for an alert about podvigil itself, which has no pods. */
  self?: 'watcher' | 'reaper';
  status: IncidentSummary['status'] | 'dropped';
  openedAt: number;
  /** The last time a pod joined or was found still in trouble. */
  activeAt: number;
  /** At the last count, one of its pods was still stuck or lost. */
  ongoing: boolean;
  count: number;
  sent?: { messages: number; updates: number; count: number; at: number };
  /** A message that is decided on and not yet handed to delivery. */
  outgoing?: Alert;
  resolvedAt?: number;
  dueAt?: number;
  expiresAt?: number;
}

export interface MemberRecord {
  sequence: number;
  at: number;
  verdict: Verdict;
  action: string | null;
  /** Its cause was corrected before the incident was announced. */
  withdrawn?: true;
  expiresAt: number;
}

export interface IncidentLogRecord {
  incident: IncidentSummary;
  expiresAt: number;
}

export interface DeliveryRecord {
  sink: string;
  alert: Alert;
  status: DeliverySummary['status'];
  attempts: number;
  createdAt: number;
  giveUpAt: number;
  answer?: string;
  dueAt?: number;
  expiresAt: number;
}
