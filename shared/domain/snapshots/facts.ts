/** All the observations of one pod or node, merged so that order and repetition make no difference. */

import type { SignalName } from '../logs/signals.ts';
import type { OwnerEvidence } from './owners.ts';
import type {
  Condition,
  Container,
  Deletion,
  Exit,
  KubeEvent,
  NodeProblem,
  NodeSnapshot,
  PodRef,
  PodSnapshot,
  Stamp,
  Version,
} from './types.ts';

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

/**
 * The exit code of a job's script, as its tool marks it in the log. An `unmarked` log has output and no marker at all.
 * An `echoed` one has none either, but shows the script's commands, so the script's end would have left one.
 */
export type ScriptEnd = number | 'unfinished' | 'unmarked' | 'echoed';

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

/** How a job ended, as its CI system has it. `stopped` is a cancel that the runner's own shutdown may have caused. */
export type CiResult = 'passed' | 'failed' | 'timed-out' | 'runner-failed' | 'cancelled' | 'stopped';

export interface CiEvidence {
  result: CiResult;
  at?: number;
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
