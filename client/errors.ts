import type { Cause, Lease, Problem, Verdict } from '../shared/contract.ts';

export class ClientError extends Error {
  override name = 'ClientError';
}

/** The service did not answer in time, or what answered was not the service. */
export class UnreachableError extends ClientError {
  override name = 'UnreachableError';
}

/** A gateway before the service is throttling, or got no answer from it. That passes. */
export class GatewayError extends UnreachableError {
  /** How long even a call that does not wait asks again. */
  readonly graceMs: number;

  constructor(message: string, graceMs: number) {
    super(message);
    this.graceMs = graceMs;
  }
}

/** The service refused. Tell refusals apart by `code`. */
export class ProblemError extends ClientError {
  override name = 'ProblemError';
  readonly problem: Problem;
  readonly code: string;

  constructor(problem: Problem) {
    super(problem.detail);
    this.problem = problem;
    this.code = problem.code;
  }
}

/** The pod cannot get to what was waited for. */
export class DoomedError extends ClientError {
  override name = 'DoomedError';
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(`${verdict.namespace}/${verdict.name} is ${verdict.state}. ${verdict.summary}`);
    this.verdict = verdict;
  }
}

export class WaitTimeoutError extends ClientError {
  override name = 'WaitTimeoutError';
  /** Null if the pod was never seen. */
  readonly verdict: Verdict | null;

  constructor(message: string, verdict: Verdict | null) {
    super(message);
    this.verdict = verdict;
  }
}

/** The leased pod stopped, restarted, was lost or is gone. */
export class LeaseBrokenError extends ClientError {
  override name = 'LeaseBrokenError';
  readonly verdict: Verdict;
  /** Why the lease broke. After a restart the verdict itself may read `ready` again. */
  override readonly cause: Cause | null;
  readonly retryable: boolean;

  constructor({ pod, cause, summary }: Pick<Lease, 'pod' | 'cause' | 'summary'>) {
    super(`${pod.namespace}/${pod.name}: ${summary ?? pod.summary}`);
    this.verdict = pod;
    this.cause = cause;
    this.retryable = cause?.kind === pod.cause?.kind ? pod.retryable : cause?.kind === 'node-lost';
  }
}

/** Asking again may help. */
export const isOutage = (error: unknown): boolean =>
  error instanceof UnreachableError ||
  (error instanceof ProblemError && error.problem.status >= 500 && error.code !== 'no-pod-available');
