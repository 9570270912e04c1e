import type { CauseKind, ReapAnswer, State, TimelineEntry, Verdict, Work } from '../../contract.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { PodRef } from '../snapshots/types.ts';
import type { JobTimes } from './span.ts';

/** A change that the alert sinks have yet to hear of. */
export interface PendingNotification {
  sequence: number;
  type: 'state' | 'correction' | 'reaped' | 'rerun';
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
  /** How many earlier notifications it stands for. */
  folded?: number;
  /** No sink's filters want it, but it may end an alert that is open. */
  onlyResolves?: true;
}

/** What one `per: pod` sink has been sent about the pod. */
export interface PodThread {
  sink: string;
  messages: number;
  /** The number of the latest message that was not silenced. */
  lastSent?: number;
  /** An alert to be resolved. It was not `sent` if all its triggers were silenced. */
  open?: { pool: string | null; sent: boolean };
}

export interface ReapIntent {
  at: number;
  reason: string;
  verdict: Verdict;
}

export interface ReapProgress {
  /** Written before the delete, so that after a crash the same reap is completed. */
  intent?: ReapIntent;
  done?: { at: number; reason: string };
  /** The budget or the API server said no; when to try again. */
  delayed?: { until: number; reason: string };
}

export type PodTask = 'notifications' | 'log' | 'reap' | 'explain-on-owner' | 'marks' | 'ask-ci';

export interface PodRecord {
  facts: PodFacts;
  /** Absent while only an Event has arrived, ahead of the pod itself. */
  verdict?: Verdict;
  /** The last moment at which the facts were confirmed to be true. */
  confirmedAt: number;
  timeline: TimelineEntry[];
  /** `decision` is what the rules say, whatever has been done about it. */
  reap: ReapProgress & { decision?: ReapAnswer };
  /** Whether the end of its log is still to be saved. */
  log?: 'pending' | 'done';
  /** The failure or crash that `log` is about. */
  logOf?: string;
  /** The cause that an Event on its owner explains. `dueAt` is set until that Event is left. */
  ownerEvent?: { cause: CauseKind; dueAt?: number };
  ci?: CiProgress;
  notifications: PendingNotification[];
  threads?: PodThread[];
  /** The key of its job's page, under which it is linked. */
  jobKey?: string;
  /** For a runner that stood idle at first. */
  gotJobAt?: number;
  /** Set once its work has ended. */
  ended?: EndOfWork;
  /** The number of its latest notification. */
  sequence: number;
  /** The cause under which its present trouble has been counted. */
  countedAs?: CauseKind;
  /** It was long dead when podvigil first ran, so it raises no alert. */
  quiet?: true;
  /** Since when it has borne other marks than it should. */
  marksDueAt?: number;
  /** Tasks that have asked not to be run again before some time. */
  putOff?: { [Type in PodTask]?: number };
  /** When its verdict, the reaper's decision or its marks can next change by time alone. */
  recheckAt?: number;
  /** When the sweep takes up its pending work. */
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
  /** Its job's project and name, for a search and a tile. */
  job?: string;
  /** Absent where it is only the namespace. */
  team?: string;
  work?: Work;
  /** When the reaper's rules make it due. */
  reapAt?: number;
  /** While its job waits or runs. */
  times?: JobTimes;
  digest: string;
  /** The ids of its controller, and of whatever else its verdict reads. */
  owner?: string;
  otherOwners?: string[];
}

export type JudgedPodRecord = PodRecord & { verdict: Verdict };

export const isJudged = (record: PodRecord | undefined): record is JudgedPodRecord =>
  record?.verdict !== undefined;

/** One write of a pod's record, for the steps that come before and after it. */
export interface PodWrite {
  before: PodRecord | undefined;
  after: JudgedPodRecord;
  /** Another writer won the last attempt, so what that attempt wrote elsewhere may be wrong. */
  isRetry?: boolean;
}

export const createdAtOf = ({ facts }: PodRecord): number =>
  facts.newest?.pod.createdAt ??
  Math.min(facts.newest?.at ?? facts.tombstone?.at ?? 0, ...facts.events.map(({ firstAt }) => firstAt));

export interface LogRecord {
  text: string;
  expiresAt: number;
}

type Why = Pick<Verdict, 'retryable' | 'summary'> & { cause: CauseKind };

/** It is kept in the pod's record, so that a corrected cause moves nothing to another hour. */
export interface EndOfWork {
  at: number;
  /** How long the work had run. */
  ms: number;
  /** Its leases were the demand, and not the pod itself. */
  wasLeased?: true;
  /** For leases that broke. The pod may restart and break more, so each time has an id and a cause of its own. */
  ofLeases?: Why & { id: string };
}

/** In a pod's record. Its task is pending while the reading that was passed on is not the latest. */
export interface CiProgress {
  reading: string;
  passedOn?: string;
  since: number;
  /** The id of its `RerunRecord`. */
  entry?: string;
  rerun?: true;
}

export const jobTextOf = ({ job }: Verdict): string | undefined =>
  [job?.project, job?.name].filter(Boolean).join(' ') || undefined;
