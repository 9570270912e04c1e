import type { RerunAnswer } from '../../contract.ts';
import type { PodPlacement } from '../records/pod.ts';
import type { CiEvidence } from '../snapshots/facts.ts';

/** One attempt at a job. All of it comes from the CI system, and none from a pod. */
export interface CiJob {
  id: number;
  name: string;
  url: string | undefined;
  pipeline: number;
  /** Counts from 1. */
  attempt: number;
  startedAt?: number;
  /** Its runner's name, where the system gives one. */
  runner?: string;
  /** Absent while it waits or runs, and for one that was left out. */
  end?: CiEvidence;
}

/** A GitLab pipeline, or a run of a GitHub workflow. */
export interface PipelineRef {
  project: string;
  id: number;
}

export interface PipelineState {
  /** Its system takes no re-run until it has finished. */
  isBusy: boolean;
  isCancelled: boolean;
  /** Its branch has a newer pipeline, of another commit. */
  isSuperseded: boolean;
}

/** A merge or pull request, or else a commit. */
export type Thread = { review: number } | { commit: string };

export interface PipelineRecord extends PipelineRef {
  system: string;
  /** When the latest of its pods was added. */
  joinedAt: number;
  /** One run of its task at a time may write to the CI system. */
  claimedUntil?: number;
  comment?: { thread: Thread; id: string; digest: string; at: number };
  dueAt?: number;
  expiresAt: number;
}

/** One pod of a pipeline, and what was decided about its job. */
export interface RerunRecord extends RerunAnswer, PodPlacement {
  uid: string;
  pool: string | null;
  at: number;
  /** Absent if the first answer left nothing to do. */
  job?: CiJob;
  /** The pod's end is a death, or once looked like one. Only these are listed and commented on. */
  died: boolean;
  /** The reading of the pod that the decision rests on. */
  basis?: string;
  /** Stored before a re-run is asked for, so that a new attempt is known for podvigil's own if the answer is lost. */
  intentAt?: number;
  /** The CI system's answer to each request that it refused. */
  refusals?: string[];
  expiresAt: number;
}

/** A CI system's present trouble. */
export interface CiTroubleRecord {
  trouble?: { since: number; answer: string; heldUntil: number };
  expiresAt: number;
}
