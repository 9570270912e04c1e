import type { CauseKind, Lease } from '../shared/contract.ts';
import type { LeaseBrokenError } from './errors.ts';

/** Decides what a broken lease means for the work on it. */

/** Everyone but the kubelet evicts or preempts a pod by deleting it. */
const DELETIONS: CauseKind[] = ['deleted', 'evicted', 'preempted'];
const SIGKILL_EXIT_CODE = 137;

/** The pod was deleted and its main container ended by itself, so it may have finished what it was serving. */
export const isOrderlyStop = ({ pod, cause }: Pick<Lease, 'pod' | 'cause'>): boolean =>
  pod.stopped &&
  cause !== null &&
  DELETIONS.includes(cause.kind) &&
  cause.by !== 'kubelet' &&
  cause.exitCode !== null &&
  cause.exitCode !== SIGKILL_EXIT_CODE;

/** Undefined if the work may be run again on another pod. */
export function whyNotRetryable(
  { retryable, cause }: LeaseBrokenError,
  { stopped, retryLost }: { stopped: boolean; retryLost?: boolean },
): string | undefined {
  if (!retryable) return `the cause (${cause?.kind ?? 'unknown'}) is not one that another pod would cure`;
  if (!stopped && !retryLost)
    return 'the pod is not known to have stopped, so the work could run twice; --retry-lost (retryLost in code) allows that';
  return undefined;
}
