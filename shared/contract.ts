/** The shapes that users see in the API, the CLI, the client and the alerts. Imports nothing. */

/** @asType integer */
type Integer = number;
/** @format date-time */
type Time = string;

/** In order of precedence: a pod's state is the first that holds. */
export const STATES = [
  'gone',
  'succeeded',
  'failed',
  'lost',
  'terminating',
  'stuck',
  'ready',
  'unready',
  'starting',
] as const;
export type State = (typeof STATES)[number];

export const CAUSE_KINDS = [
  'deleted',
  'preempted',
  'evicted',
  'node-lost',
  'node-shutdown',
  'rejected',
  'oom-killed',
  'start-error',
  'exit-error',
  'probe-failed',
  'deadline-exceeded',
  'image-pull',
  'config-error',
  'volume',
  'network',
  'unschedulable',
  'gated',
  'not-created',
  'node-fault',
  'peer-failed',
  'completed',
  'unknown',
] as const;
export type CauseKind = (typeof CAUSE_KINDS)[number];

/** What became of the job on a pod. `state` and `cause` say only what happened to the pod. */
export const WORKS = [
  'none',
  'waiting',
  'running',
  'succeeded',
  'ended',
  'failed',
  'cancelled',
  'interrupted',
  'not-started',
  'unknown',
] as const;
export type Work = (typeof WORKS)[number];

export const STRATEGIES = ['random', 'sticky', 'least-loaded'] as const;
export type Strategy = (typeof STRATEGIES)[number];

/** The longest that the service holds one request; clients loop. */
export const LONGEST_WAIT_MS = 25_000;

export interface Cause {
  kind: CauseKind;
  by: string | null;
  reason: string | null;
  message: string | null;
  container: string | null;
  exitCode: Integer | null;
  /** For `peer-failed`: the pod that failed, where it is known. */
  peer?: { name: string; uid: string; kind: CauseKind };
}

/** The work that a pod does, as the tool that made it names it. Anyone who can make a pod can write these. */
export interface JobIdentity {
  name: string | null;
  /** Always http(s), and without credentials. */
  url: string | null;
  project: string | null;
  user: string | null;
}

export interface Verdict {
  cluster: string;
  pool: string | null;
  namespace: string;
  name: string;
  uid: string;
  node: string | null;
  ip: string | null;
  port: Integer | null;
  owner: { kind: string; name: string } | null;
  labels: Record<string, string>;
  team: string | null;
  job: JobIdentity | null;
  /** The main container's image and latest start. */
  image: string | null;
  startedAt: Time | null;
  /** In cores, bytes and devices. */
  requests: { cpu: number; memory: number; gpu: number } | null;
  /** It stands for a pod that its owner cannot create, and bears the owner's name and UID. */
  placeholder?: true;
  state: State;
  since: Time;
  cause: Cause | null;
  work: Work;
  /** New work may be sent to it. */
  selectable: boolean;
  /** Its main container is known not to run, and never will again. */
  stopped: boolean;
  /** The same work may well succeed on another pod. */
  retryable: boolean;
  restarts: Integer;
  risk: { reason: string; message: string } | null;
  /** When a terminating pod will be killed. */
  deadline: Time | null;
  summary: string;
  lastKnown: string | null;
  hint: string | null;
}

export interface TimelineEntry {
  at: Time;
  state: State;
  cause: Cause | null;
  summary: string;
}

export const REAP_DECISIONS = ['keep', 'due', 'would-reap', 'reaped'] as const;

export interface ReapAnswer {
  decision: (typeof REAP_DECISIONS)[number];
  reason: string;
  dueAt: Time | null;
}

/** Whether a CI job is run again. */
export interface RerunAnswer {
  decision: 'waiting' | 'would-rerun' | 'rerun' | 'skipped';
  reason: string;
  /** The page of the new attempt. */
  url: string | null;
}

export interface RerunEntry extends RerunAnswer {
  pod: Verdict;
}

/** Why a pod has no `logTail`. */
export type LogAbsence = 'no-failure' | 'off' | 'forbidden' | 'pending' | 'unavailable';

/** The deaths of one job at one memory limit, as far back as the report goes, and 1,000 at most. */
export interface OomKills {
  limit: string;
  count: Integer;
  /** When the first of them was. */
  since: Time;
}

export interface PodDetail extends Verdict {
  /** It is selectable, and has room for another lease. */
  free: boolean;
  history: TimelineEntry[];
  reap: ReapAnswer;
  /** Only for the death of a job that a configured CI system has been asked about. */
  rerun?: RerunAnswer;
  /** Only for work that was killed at a memory limit. */
  oomKills?: OomKills;
  logTail: string | null;
  /** The one line of `logTail` that best says why it failed. */
  logLine: string | null;
  /** Where that line is in `logTail`, from 1. */
  logLineNumber: Integer | null;
  logAbsence: LogAbsence | null;
  /** Only when asked for: the latest other pods of the same name, newest first. */
  namesakes?: Verdict[];
}

export type Counts = Record<State, Integer>;

export interface PoolSummary {
  name: string;
  namespace: string | string[];
  selector: string | null;
  preset: string | null;
  port: Integer | null;
  reapMode: 'off' | 'dry-run' | 'on';
  holdDrains: string | null;
  counts: Counts;
  /** More pods may have gone than `counts.gone` says. */
  goneTruncated: boolean;
  /** How many pods the filters `trouble` and `free` list. */
  inTrouble: Integer;
  free: Integer;
  observedAt: Time | null;
}

export interface PoolListing {
  pools: PoolSummary[];
  /** The caller may read the reaper's plan, and every incident. */
  mayOperate: boolean;
}

/** The little that a grid of thousands of pods needs. */
export interface Tile {
  namespace: string;
  name: string;
  uid: string;
  node: string | null;
  state: State;
  cause: CauseKind | null;
  atRisk: boolean;
  /** Its job's project and name. */
  job?: string;
  /** Absent where it is only the namespace. */
  team?: string;
  work?: Work;
}

export interface Selection {
  pod: Verdict;
  /** The API server vouched for the pod during this request. */
  confirmed: boolean;
  observedAt: Time | null;
}

export type Outcome = 'met' | 'doomed' | 'timeout';

export interface PodWait {
  outcome: Outcome;
  pod: Verdict | null;
  /** The pod was last seen ready, but neither the table nor the cluster can vouch for that now. */
  stale?: true;
  /** Send it back as `resume` to go on with the same wait. */
  resume: string;
}

export interface GroupWait {
  outcome: Outcome;
  pods: Verdict[];
  /** More pods match than one answer can carry. */
  truncated?: true;
  stale?: true;
  resume: string;
}

export type JobState = 'queued' | 'running' | 'stuck' | 'succeeded' | 'failed';

/** The verdict on a batch Job. Its cause is the root cause, which may be that of one of its pods. */
export interface JobVerdict {
  namespace: string;
  name: string;
  uid: string;
  state: JobState;
  cause: Cause | null;
  summary: string;
  hint: string | null;
  /** The same Job may well succeed if it is submitted again. */
  retryable: boolean;
  /** The pod at fault comes first, then the newest. */
  pods: Verdict[];
  /** It has more pods than one answer can carry. */
  truncated?: true;
}

export interface JobWait {
  outcome: Outcome;
  job: JobVerdict | null;
  stale?: true;
  resume: string;
}

export const LEASE_STATUSES = ['held', 'draining', 'broken'] as const;
export type LeaseStatus = (typeof LEASE_STATUSES)[number];

/** A client that can be told to come back sends the first, and a service on Lambda answers with the second. */
export const WAITER_HEADER = 'podvigil-waiter';
export const AGAIN_HEADER = 'podvigil-again';
export const SOCKET_PROTOCOL = 'podvigil';

/** All that a socket ever hears: its own id, or which of its waits are to look again. */
export type SocketMessage = { socket: string } | { ring: string[] };

export interface Lease {
  id: string;
  status: LeaseStatus;
  cause: Cause | null;
  /** One sentence on why it drains or broke. The pod's own may read "Ready" again after a restart. */
  summary: string | null;
  expiresAt: Time;
  /** How long it lasts from its grant or its latest renewal. */
  ttl: string;
  /** It continues the expired lease that `rejoin` named, and breaks if the pod has restarted since that began. */
  rejoined?: true;
  pod: Verdict;
}

export interface ListedLease {
  /** Only for an operator, who can end the lease with it. It is not the holder's id, and renews nothing. */
  id?: string;
  holder: string | null;
  key: string | null;
  status: LeaseStatus;
  grantedAt: Time;
  pod: Verdict;
}

export interface LeaseListing {
  leases: ListedLease[];
  /** First come first. */
  waiting: { holder: string | null; since: Time }[];
  /** There are more of either than `limit`. */
  truncated: boolean;
  /** Send it back for the rest of both. */
  cursor: string | null;
}

export interface Demand {
  leases: Integer;
  waiting: Integer;
  selectable: Integer;
  desiredPods: Integer;
}

export interface HistoryEntry {
  at: Time;
  /** `state` for a change of state, `reaped` for podvigil's own delete. */
  event: 'state' | 'reaped';
  pod: Verdict;
}

export interface DeathEntry {
  at: Time;
  pod: Verdict;
  /** podvigil ran its job again. */
  rerun: boolean;
}

export interface DeathCounts {
  bucketSeconds: Integer;
  buckets: { at: Time; counts: Partial<Record<CauseKind, Integer>> }[];
  /** How many of them were the platform's fault, and how many had their job run again. */
  retryable: Integer;
  reruns: Integer;
  /** More history was asked for than is kept or than one answer reads, so the oldest buckets are short. */
  truncated: boolean;
}

export const REPORT_KEYS = ['team', 'project', 'cause', 'node', 'pool'] as const;
export type ReportKey = (typeof REPORT_KEYS)[number];
/** In a filter, it stands for a row's key of null. */
export const NO_KEY = '(none)';

/** The hours are an upper bound on what was lost, since checkpoints and caches cannot be seen. */
export interface ReportSum {
  deaths: Integer;
  /** The jobs that ended, well or not. Each lease counts as one. */
  finished: Integer;
  /** The platform's share of the deaths: those that another pod might have escaped. */
  retryable: Integer;
  /** The deaths whose job podvigil ran again. */
  reruns: Integer;
  podHours: number;
  cpuHours: number;
  gpuHours: number;
  /** The platform's share of `podHours`. */
  platformHours: number;
}

export interface ReportRow extends ReportSum {
  /** Null for deaths that have no such thing, such as a project. */
  key: string | null;
}

export interface Report {
  since: Time;
  /** More was asked for than is kept, so `since` is later than the request's; or an alert has left rows out. */
  truncated?: true;
  by: ReportKey;
  /** Most hours first. */
  rows: ReportRow[];
  /** Only when asked for: the sum of the rows for each step in which anything ended, oldest first. */
  overTime?: { stepSeconds: Integer; steps: ({ at: Time } & ReportSum)[] };
}

export interface PoolSizing {
  pool: string;
  /** The most leases, places in line, and jobs that ran or waited for their pod, at any one time. */
  peak: Integer;
  peakAt: Time | null;
  /** The pods that the peak takes, at the pool's `maxLeasesPerPod`. */
  peakPods: Integer;
  /** How often the demand was measured. It is coarser for a busy pool, and a briefer peak may be missed. */
  stepSeconds: number;
  /** The leases that were granted, and the jobs whose pod started. */
  started: Integer;
  /** The requests that stood in line, and the jobs that waited for their pod. */
  waited: Integer;
  /** Those of them that ended without a pod. */
  unserved: Integer;
  /** Of those that waited. The median and the p95 may read up to 5% too high. */
  waitSeconds: { median: number; p95: number; longest: number } | null;
}

export interface Sizing {
  since: Time;
  /** More was asked for than is kept, so `since` is later than the request's. */
  truncated?: true;
  pools: PoolSizing[];
}

export interface NodeStatus {
  name: string;
  ready: boolean;
  /** It is cordoned, or marked for removal. */
  draining: boolean;
  risk: { reason: string; message: string } | null;
  suspect: boolean;
  evidence: string | null;
  /** How many of the pods that the caller may see have work that runs. */
  running: Integer;
  /** Of the last 24 hours. Only deaths that can be the node's fault count, and each job or outage once.
   * They and the evidence are null for a caller that sees only some namespaces. */
  deaths: Integer | null;
  successes: Integer | null;
  /** Only for a node that was asked for by name: each of its `deaths`, newest first. */
  blamed?: { at: Time; cause: CauseKind }[];
}

export interface DrainedPod {
  pod: Verdict;
  effect: 'held' | 'interrupted' | 'idle';
  /** The latest time at which a held pod would let go. Null if a budget other than that of `holdDrains` holds it. */
  until: Time | null;
  /** Who holds each of its leases. */
  holders: (string | null)[];
  /** Since when its work has run: its oldest lease, or else its main container. */
  since: Time | null;
}

export interface DrainPlan {
  /** Work that would be interrupted comes first. */
  pods: DrainedPod[];
  pools: { name: string; selectable: Integer; selectableAfter: Integer }[];
  /** What the plan could not take into account. */
  notKnown: string[];
  /** podvigil has not caught up with the cluster, so there may be work that the plan lacks. */
  stale?: true;
}

export interface Brake {
  /** Null stands for every pool. */
  pool: string | null;
  since: Time;
  until: Time | null;
}

export interface ServiceStatus {
  cluster: string;
  version: string;
  /** By the cluster's clock. */
  now: Time;
  historyFor: string;
  /** Those whose pods the caller may read; null for all. */
  namespaces: string[] | null;
  caughtUp: boolean;
  /** The last moment at which the table is known to have matched the cluster. */
  observedAt: Time | null;
  /** The namespaces that are not caught up while the others are. */
  behind: { namespace: string; reason: string; observedAt: Time | null }[];
  /** How far the service's host is ahead of the cluster. podvigil goes by the cluster's time. */
  clockSkewSeconds: Integer | null;
  /** Why nothing can be stored just now, such as a full disk. */
  storageFault: string | null;
  /** `error` says why the process that answers refused its latest config file. */
  config: { error: string | null };
  nodes: { total: Integer; notReady: Integer } | null;
  reaper: { paused: boolean; breaker: string | null; pauses: Brake[] };
  alerts: { sinks: { name: string; type: string }[]; silences: Brake[] };
  /** `error` is the latest answer of a system that is down or refusing. */
  ci: {
    systems: { name: string; type: string; error: string | null; failingSince: Time | null }[];
    pauses: Brake[];
  };
}

export interface ReapPlanEntry {
  pod: Verdict;
  reap: ReapAnswer;
}

export interface IncidentSummary {
  id: string;
  /** Only an operator is told. */
  sink: string | null;
  pool: string | null;
  /** What its pods share: `node worker-1`, `Job ci/train` or `namespace ci`. */
  scope: string;
  cause: Cause;
  summary: string;
  count: Integer;
  status: 'pending' | 'open' | 'resolved';
  openedAt: Time;
  resolvedAt: Time | null;
}

export const DELIVERY_STATUSES = ['pending', 'delivered', 'failed', 'silenced'] as const;

export interface DeliverySummary {
  id: string;
  sink: string;
  type: string;
  summary: string;
  status: (typeof DELIVERY_STATUSES)[number];
  attempts: Integer;
  createdAt: Time;
  nextAttemptAt: Time | null;
  /** The receiver's last answer, or why there was none. */
  answer: string | null;
}

/** RFC 9457, with a stable `code`. */
export interface Problem {
  title: string;
  status: Integer;
  code: string;
  detail: string;
  counts?: Counts;
  pod?: Verdict;
  /** For a request that waited: send `ticket` back to keep the place. The first in line has position 1. */
  ticket?: string;
  position?: Integer;
}

interface Page {
  cursor: string | null;
}

interface PageOfHistory extends Page {
  /** Given if `since` reaches back further than records are kept. */
  keptSince?: Time;
}

/** What routes answer with, by its name in the OpenAPI document. After a change, run `npm run schema`. */
export interface Answers {
  Cause: Cause;
  Verdict: Verdict;
  Problem: Problem;
  Nothing: null;
  Health: { status: 'ok' };
  Status: ServiceStatus;
  Pools: PoolListing;
  Pods: { pods: Verdict[] } & Page;
  Tiles: { tiles: Tile[]; truncated: boolean };
  Selection: Selection;
  PodDetail: PodDetail;
  PodWait: PodWait;
  GroupWait: GroupWait;
  Job: JobVerdict;
  Jobs: { jobs: Omit<JobVerdict, 'pods'>[] } & Page;
  JobWait: JobWait;
  Lease: Lease;
  Leases: LeaseListing;
  Demand: Demand;
  Refusal: { reason: string | null };
  History: { entries: HistoryEntry[] } & PageOfHistory;
  Deaths: DeathCounts;
  DeathList: { deaths: DeathEntry[] } & PageOfHistory;
  Report: Report;
  Sizing: Sizing;
  Nodes: { nodes: NodeStatus[]; total: Integer } & Page;
  DrainPlan: DrainPlan;
  Brakes: { brakes: Brake[] };
  Plan: { plan: ReapPlanEntry[] } & Page;
  Reruns: { reruns: RerunEntry[] } & Page;
  Incidents: { incidents: IncidentSummary[] } & Page;
  Incident: { incident: IncidentSummary; pods: Verdict[] } & Page;
  Deliveries: { deliveries: DeliverySummary[] } & Page;
  Delivery: DeliverySummary;
}
