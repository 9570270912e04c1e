import type { CauseKind, JobIdentity } from '../../contract.ts';
import type { Condition, KubeEvent, PodSnapshot, Stamp } from './types.ts';

/**
 * What podvigil knows of whatever stands behind a pod: a Job or any other owner, a claim or a PodGroup.
 * Kueue's Workload counts as a fact about the Job or pod that it admits.
 */

export interface OwnerRef {
  /** Its UID. A pod knows its claims and its PodGroup only by name, so theirs is `namespace/kind/name`. */
  id: string;
  kind: string;
  namespace: string;
  name: string;
}

export type WatchedKind = 'Job' | 'Workload' | 'EphemeralRunner';

export interface OwnerSnapshot {
  name: string;
  createdAt?: number;
  conditions: Condition[];
  deleting?: true;
  /** A Job that is suspended, or a Workload that is not active. */
  suspended?: true;
  /** The number of ready pods of a Job that another controller runs, perhaps in another cluster. */
  managed?: { by: string; ready: number };
  /** A Job's pod template, projected as a pod is. */
  template?: PodSnapshot;
  parallelism?: number;
  completions?: number;
  /** Its first failed pod ends it. */
  triesOnce?: true;

  queue?: string;
  /** A Workload's admission checks that have not passed. */
  checks?: string[];
  job?: PartialIdentity;
}

/** The pod whose end made its owner give up. */
export interface Culprit {
  uid: string;
  name: string;
  kind: CauseKind;
  /** Its exit code is that of a kill. */
  killed?: true;
  summary: string;
  retryable: boolean;
  at: number;
}

export interface NewestPod {
  uid: string;
  createdAt: number;
}

export interface OwnerObject extends Stamp {
  snapshot?: OwnerSnapshot;
  digest: string;
  gone?: true;
  /** The snapshot's own stamp, if the object was later found missing and nobody saw it go. */
  lastSeen?: Stamp;
}

export interface OwnerFacts extends OwnerRef {
  /** An object that is gone keeps its last snapshot. */
  objects: { [Kind in WatchedKind]?: OwnerObject };
  /** Its Events, and in the same form the conditions that a later update may take back. */
  events: KubeEvent[];
  /** Known only once the owner has been refused a pod. */
  newestPod?: NewestPod;
  culprit?: Culprit;
}

export type OwnerObservation = { owner: OwnerRef; stamp: Stamp } & (
  | { type: 'owner'; kind: WatchedKind; snapshot?: OwnerSnapshot; digest: string; gone?: true }
  | { type: 'owner-event'; event?: KubeEvent; newestPod?: NewestPod }
);

export interface OwnerEvent extends KubeEvent {
  on: { kind: string; name: string };
}

/** What a pod's owners say of it. It is copied into the pod's facts, so that a verdict needs no other read. */
export interface OwnerEvidence {
  job?: PartialIdentity;
  events?: OwnerEvent[];
  workload?: OwnerSnapshot;
  /** Its Job was deleted or suspended, other than by a queue, before it had finished. */
  withdrawn?: true;
  /** Its Job was suspended by a queue. */
  requeued?: true;
  culprit?: Culprit;
}

export type PartialIdentity = { [Field in keyof JobIdentity]?: string };
