/** One unit of a pool's demand, for as long as it lasted. */
export interface Span {
  pool: string;
  /** Those whose pods could have served it. Undefined for all of its pool's. */
  namespaces?: readonly string[];
  from: number;
  until: number;
  /** How long it stood in line, or waited for its pod to start. */
  waitedMs?: number;
  /** A lease was granted, or a job began to run. */
  started?: true;
  /** It ended while it was still waiting. */
  unserved?: true;
}

/** An array, since each pod's entry in its pool's list carries it. */
export type JobTimes = [from: number, startedAt?: number];
