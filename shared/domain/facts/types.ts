import type { CiEvidence } from '../ci/types.ts';
import type { SignalName } from '../logs/signals.ts';
import type { OwnerEvidence } from '../owners/types.ts';
import type { Requests } from './requests.ts';

/**
 * What podvigil knows of the cluster. A snapshot is the slim projection of one object. Facts are all the
 * observations of it, merged so that order and repetition make no difference. Times are epoch milliseconds.
 */

/** A resourceVersion, within an epoch that the watcher raises when the cluster's versions go back. */
export interface Version {
  epoch: number;
  rv: string;
}

export interface Stamp extends Version {
  /** When podvigil saw it. */
  at: number;
}

export interface PodName {
  namespace: string;
  name: string;
}

export interface PodRef extends PodName {
  uid: string;
}

export interface Exit {
  code?: number;
  reason?: string;
  message?: string;
  startedAt?: number;
  finishedAt?: number;
}

export interface RestartRule {
  negated: boolean;
  codes: number[];
  /** It restarts every container of the pod. */
  restartsAll?: true;
}

export interface Container {
  name: string;
  /** A `sidecar` is an init container with `restartPolicy: Always`. */
  role: 'init' | 'sidecar' | 'app';
  image?: string;
  memoryLimit?: string;
  restartPolicy?: string;
  restartRules?: RestartRule[];
  ready: boolean;
  restarts: number;
  running?: { since?: number };
  waiting?: { reason?: string; message?: string };
  exit?: Exit;
  lastExit?: Exit;
}

export interface Condition {
  type: string;
  holds: boolean;
  reason?: string;
  message?: string;
  at?: number;
}

export interface Deletion {
  requestedAt: number;
  deadline: number;
}

export interface PodSnapshot {
  createdAt?: number;
  labels: Record<string, string>;
  /** Only those that a preset or a template names. */
  annotations?: Record<string, string>;
  marks?: Record<string, string>;
  requests?: Requests;
  claims?: string[];
  /** The names of its ResourceClaims, or of their templates. */
  resourceClaims?: string[];
  podGroup?: string;
  owner?: { kind: string; name: string; uid?: string };
  finalizers: string[];
  deletion?: Deletion;
  keep?: true;
  mirror?: true;
  defaultContainer?: string;
  node?: string;
  /** Only if it is not the default one. */
  scheduler?: string;
  /** The limit of the pod as a whole. */
  memoryLimit?: string;
  gates: string[];
  restartPolicy: string;
  graceMs: number;
  phase?: string;
  reason?: string;
  message?: string;
  ip?: string;
  startedAt?: number;
  conditions: Condition[];
  containers: Container[];
  /** It is an excerpt, which does not show its containers' limits. */
  noSpec?: true;
  /** The pod was too large, so some containers, labels, finalizers or gates are left out. */
  cut?: true;
}

export interface KubeEvent {
  id: string;
  reason: string;
  message: string;
  firstAt: number;
  at: number;
  container?: string;
  node?: string;
  reporter?: string;
  /** The other object involved, such as a preemptor, as `namespace/name`. */
  related?: string;
  /** The id of the owner that says, in this Event, that it deleted the pod. */
  owner?: string;
  /** For a notice from EC2: the instance that it is about, and when that is to go. */
  instance?: string;
  deadline?: number;
}

export interface Run extends Exit {
  container: string;
  /** 0 for the first run, then one more for each restart. */
  number: number;
}

/** What earlier snapshots showed and later ones overwrite. */
export interface Memory {
  deletion?: Deletion;
  /** The oldest snapshot that shows the delete. The finalizer of foreground propagation lasts only a moment. */
  firstDeleted?: Version & { foreground: boolean };
  /** The newest snapshot that was neither deleted nor disrupted, what had ended by then, and what could not start. */
  undisturbed?: Version & { terminal: boolean; ended: string[]; blocked?: Container };
  disruptions: (Condition & Version)[];
  /** How far it had come, in the newest snapshot in which it lived. */
  progress?: Version & { text: string };
  /** The registry's latest answer, which an older kubelet drops while it backs off. */
  pullError?: Version & { text: string };
  runs: Run[];
  /** When runs began, in a pod that restarts in place: its exits have no times. */
  starts?: Run[];
  wasReady?: true;
  wasGated?: true;
  ungatedSeenAt?: number;
  endSeenAt?: number;
}

export interface Tombstone {
  epoch: number;
  at: number;
  /** A watch reported the delete. Otherwise the pod was only found missing. */
  witnessed: boolean;
}

/** The exit code of a job's script, as its tool marks it in the log. An `unmarked` log has output and no marker at all. */
export type ScriptEnd = number | 'unfinished' | 'unmarked';

/** What the log of one run showed. None of its text is here. */
export interface LogEvidence {
  container: string;
  /** When that run ended, if it had. */
  endedAt?: number;
  signal?: SignalName;
  /** The digests of those `log` patterns of its pool's rules that it matches. */
  matched?: string[];
  script?: ScriptEnd;
}

export interface PodFacts extends PodRef {
  newest?: Stamp & { pod: PodSnapshot; digest: string };
  memory: Memory;
  events: KubeEvent[];
  tombstone?: Tombstone;
  fromOwners?: OwnerEvidence;
  fromLog?: LogEvidence;
  fromCi?: CiEvidence;
  /** Its present trouble broke a lease. */
  brokeLease?: true;
  /** It is no pod, but stands for one that its owner cannot create. */
  placeholder?: 'standing' | 'dropped';
}

/** A condition by which a health checker says that a node is broken. */
export interface NodeProblem {
  type: string;
  detail?: string;
  part: 'GPU' | 'accelerator' | 'disk' | 'network' | 'kernel' | 'hardware' | 'runtime' | 'kubelet' | 'clock';
  /** It can end a container that runs. */
  kills?: true;
  since?: number;
}

export interface NodeSnapshot {
  uid?: string;
  createdAt?: number;
  deleting?: true;
  cordoned?: true;
  /** When it was cordoned or an autoscaler chose it, if its taints say. */
  drainingSince?: number;
  bootId?: string;
  providerId?: string;
  ready?: Condition;
  /** Conditions that hold and spell trouble, such as MemoryPressure. */
  troubles: string[];
  problems?: NodeProblem[];
  taints: { key: string; evicts: boolean }[];
}

export interface NodeFacts {
  name: string;
  /** With no `node`, the node is gone. */
  newest?: Stamp & { node?: NodeSnapshot; digest: string };
  /** It kills more runners than its peers do. The time ends the suspicion unless it is renewed. */
  suspectUntil?: number;
  /** Its latest changes of health, oldest first. */
  changes: (Stamp & { status: 'up' | 'down' | 'gone' })[];
  /** What each of its latest versions showed of a drain, oldest first. */
  drains?: (Stamp & Pick<NodeSnapshot, 'cordoned' | 'deleting' | 'taints'>)[];
  /** Each machine and boot seen under this name, as first seen, oldest first. */
  boots: (Stamp & { uid?: string; bootId?: string })[];
  /** Each EC2 instance seen under this name, and when its Node was made, oldest first. */
  instances?: { id: string; since: number }[];
  /** The taints and conditions that announced its end, as first seen. They go with the Node. */
  notices?: (Stamp & { reason: string; bootId?: string })[];
  /** Its latest problems, oldest first. They outlast a repair, and the Node. */
  problems?: NodeProblem[];
  events: KubeEvent[];
}

export type PodObservation =
  | {
      type: 'pod';
      ref: PodRef;
      stamp: Stamp;
      pod: PodSnapshot;
      digest: string;
      /** From the first list ever made, so whatever it shows may be old news. */
      initial?: true;
      /** From the backlog of a resumed watch, so the pod may have long since moved on. */
      replayed?: true;
      /** It is the object's last state, reported with its deletion. */
      deleted?: true;
    }
  | { type: 'pod-missing'; ref: PodRef; stamp: Stamp }
  | { type: 'pod-event'; ref: PodRef; stamp: Stamp; event: KubeEvent };

export type NodeObservation =
  | { type: 'node'; name: string; stamp: Stamp; node?: NodeSnapshot; digest: string }
  | { type: 'node-event'; name: string; stamp: Stamp; event: KubeEvent };
