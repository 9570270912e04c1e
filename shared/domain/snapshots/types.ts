import type { Verdict } from '../../contract.ts';

/**
 * What podvigil sees of the cluster. A snapshot is the slim projection of one object, and an observation is a snapshot
 * or an Event on its way to the table. Times are epoch milliseconds.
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

export type Requests = NonNullable<Verdict['requests']>;

/** A condition by which a health checker says that a node is broken. */
export interface NodeProblem {
  type: string;
  detail?: string;
  part: 'GPU' | 'accelerator' | 'disk' | 'network' | 'kernel' | 'hardware' | 'runtime' | 'kubelet' | 'clock';
  /** It can end a container that runs. */
  kills?: true;
  since?: number;
}
