/** What podvigil knows of one tool. A pod is a tool's when its labels say so, whatever its pool. */

import type { CauseKind, JobIdentity, Work } from '../../contract.ts';
import { MINUTE } from '../../lib/time.ts';
import type { PodFacts, ScriptEnd } from '../snapshots/facts.ts';
import type { PartialIdentity } from '../snapshots/owners.ts';
import type { PodSnapshot } from '../snapshots/types.ts';

/** What became of a job, with the words for it where the pod's own fate does not tell. */
export interface Ending {
  work: Work;
  kind?: CauseKind;
  summary?: string;
  hint?: string;
}

/** A delete with no sign of a disruption, of a pod whose job may have been running. */
export interface PlainDelete {
  pod: PodSnapshot;
  graceMs: number;
  /** How old the pod was then. */
  ageMs: number;
  /** It was asked for with foreground propagation, which kubectl and the controllers do not use. */
  foreground: boolean;
  script: ScriptEnd | undefined;
}

export interface Retention {
  ms: Delay;
  because: string;
}

export interface Runner {
  /** As its users call it. */
  title: string;
  /** A pod of this tool matches one of these. */
  selectors: string[];
  /** Names of the main container, best first. `step-*` takes all that begin so, and `!a,b` all but those. */
  containers: string[];
  port?: number;
  /** The annotations that its functions read, beside those in its templates. */
  annotations?: string[];

  /** Templates for whose job a pod is. The first that the pod can fill counts. */
  job?: { [Field in keyof JobIdentity]?: string[] };
  /** Matches the start of the path of each page of one job, where a job has several. */
  jobPage?: RegExp;
  /** What no template can say. It outranks them. */
  identify?(pod: PodSnapshot): PartialIdentity & { team?: string };
  /** The object that knows its job, where that is not its owner. */
  jobIsOn?(pod: PodSnapshot): { kind: string; name: string } | undefined;

  /** By default each pod is there for one job. One that has none is busy only while it is leased. */
  hasJob?(facts: PodFacts): boolean;
  /** Another pod stands for the same job, so this one's end is not counted among the finished. */
  isExtra?(labels: Record<string, string>): boolean;
  /** The job is over once this container has ended, and whatever then stops the pod is clean-up. */
  endsWith?: string;
  /** Exit code 0 does not show that the job passed. */
  hidesResult?(pod: PodSnapshot): boolean;
  /** Its documented exit codes. Each holds for the main container, and for the one that it names. */
  exitCodes?: Record<number, Partial<Omit<Ending, 'kind'>> & { summary: string; container?: string }>;
  /** Only for a tool that deletes pods that still run. Undefined if the delete says nothing of the job. */
  readDelete?(removal: PlainDelete): Ending | undefined;
  /** Only for a tool that marks the end of the job's script in the main container's log. */
  readScript?(log: string): ScriptEnd | undefined;

  /** The settings with which its users raise a limit. */
  limits?: { memory?(container: string): string; storage?: string; time?: string };

  /** Its owner replaces a dead pod and reads nothing from it. */
  reapAtOnce?: true;
  /** Its owner reads the dead pod, so it stays this long, unless a pool of this very preset sets the delay. */
  minRetention?: Retention;
  /** What its owner has yet to do. No setting overrides this. */
  awaiting?(pod: PodSnapshot): string | undefined;
  /** For a pod of which its owner never will: it stays this long instead. No setting overrides this either. */
  holdInstead?(pod: PodSnapshot): Retention | undefined;
}

export const keptAWhile = (because: string): Retention => ({ ms: 10 * MINUTE, because });

/** For a tool whose own deletes look like anyone else's. */
export const saysNothing = (): undefined => undefined;

export type Delay = number | 'never';
