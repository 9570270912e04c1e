import type { CauseKind, JobIdentity, State } from '../../contract.ts';
import type { Selector } from '../labels/selector.ts';
import type { PresetName } from '../runners/all.ts';
import type { Delay } from '../runners/runner.ts';

/** The configuration with every default filled in. It is plain JSON, and durations are milliseconds. */

export interface ReapRules {
  mode: 'off' | 'dry-run' | 'on';
  failedAfter: Delay;
  /** The operator wrote `failedAfter`; it is not a default. */
  failedAfterIsSet: boolean;
  succeededAfter: Delay;
  stuckAfter: Delay;
  force: boolean;
}

/** A site's own explanation of an exit. All that it gives of the first three must match. */
export interface PoolRule {
  log?: string;
  message?: string;
  exitCode?: number | number[];
  summary: string;
  hint?: string;
  retryable: boolean;
}

/** What `judge` needs of a pool. */
export interface JudgeRules {
  /** Candidates for the main container, best first. */
  containers: string[];
  port: number | null;
  startTimeout: number;
  lostAfter: number;
  preset?: PresetName | null;
  work?: 'pod' | 'leases';
  rules?: PoolRule[];
  /** Templates for whose work a pod is. */
  team?: string;
  job?: { [Field in keyof JobIdentity]?: string };
}

export interface Pool extends JudgeRules {
  name: string;
  namespaces: string[] | '*';
  /** As the operator or the preset wrote it. */
  selectorText: string | null;
  /** A pod must match one of these. */
  selectors: Selector[];
  preset: PresetName | null;
  logTail: number;
  maxLeasesPerPod: number | null;
  protect: boolean;
  holdDrains?: number;
  reap: ReapRules;
  /** Changes whenever any of the above does. */
  fingerprint: string;
  /** A change of these has no pod judged again, so the fingerprint leaves them out. */
  minSelectable?: number;
  explainOnOwner: boolean;
  redact?: string[];
}

export const SINK_TYPES = [
  'webhook',
  'slack',
  'discord',
  'teams',
  'pagerduty',
  'alertmanager',
  'sns',
  'eventbridge',
] as const;
export type SinkType = (typeof SINK_TYPES)[number];

/** The settings of a sink that may hold a secret. On Lambda their `${NAME}`s are filled in at run time. */
export const SECRET_SETTINGS = ['url', 'secret', 'routingKey'] as const;

export interface SinkConfig {
  name: string;
  type: SinkType;
  url?: string;
  secret?: string;
  routingKey?: string;
  topicArn?: string;
  eventBus?: string;
  per: 'incident' | 'pod';
  groupWait: number;
  resolveAfter: number;
  minCount: number;
  pools?: string[];
  namespaces?: string[];
  teams?: string[];
  selector?: Selector;
  causes: CauseKind[];
  /** Whether it also takes a job that a plain delete interrupted. */
  interruptions: boolean;
  states?: State[];
  logTail: boolean;
  /** Whether it also takes alerts about podvigil itself. */
  self: boolean;
  /** It takes incidents and has not turned `self` off, so it can stand in where no sink has that. */
  mayStandIn: boolean;
  /** Whether it also takes incidents about a pool that has too few selectable pods. */
  shortages: boolean;
  suspects: boolean;
  report?: 'weekly';
}

/** The settings of a CI system that hold a secret. They are filled in as a sink's are. */
export const CI_SECRETS = ['token', 'privateKey'] as const;

export interface CiSystem {
  name: string;
  type: 'gitlab' | 'github';
  /** With no slash at its end. */
  url: string;
  token?: string;
  app?: { id: number | string; privateKey: string };
  projects: string[];
  pools?: string[];
  comment: boolean;
  rerun: { mode: ReapRules['mode']; jobs?: string[]; attempts: number; maxPerMinute: number };
}

export interface Config {
  cluster: string;
  historyFor: number;
  staleAfter: number;
  /** With it, Kubernetes tokens for this audience are accepted. */
  audience?: string;
  publicUrl: string | null;
  pools: Pool[];
  reaper: { maxPerMinute: number; pauseAboveNotReadyNodes: number };
  alerts: SinkConfig[];
  ci: CiSystem[];
}
