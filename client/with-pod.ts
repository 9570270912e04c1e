import type { Lease, PodWait } from '../shared/contract.ts';
import { messageOf } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import { type AttemptOptions, attempt, type Work } from './attempt.ts';
import { asDuration, type Connection, type Duration, pathTo, toMs } from './connection.ts';
import { LeaseBrokenError, ProblemError } from './errors.ts';
import { HeldLease } from './held-lease.ts';
import { longPoll, requestPod, type SelectOptions } from './polling.ts';
import { whyNotRetryable } from './retry-policy.ts';

export interface WithPodOptions extends SelectOptions, AttemptOptions {
  /** `NAME` or `NAMESPACE/NAME`, in place of a pick. */
  pod?: string;
  /** How long the lease outlives a holder that has died. 60s, or 2m on Lambda. */
  ttl?: Duration;
  /** Further attempts, each on another pod, after a break whose cause is retryable. None by default. */
  retries?: number;
  /** Retry even when the first pod is not known to have stopped, so the work may run twice. */
  retryLost?: boolean;
  /** Called before each retry. It returns a reason to refuse it, such as input that cannot be read again. */
  vetoRetry?(error: LeaseBrokenError): string | undefined | Promise<string | undefined>;
  onDraining?(lease: Lease): void;
  onRetry?(error: LeaseBrokenError): void;
}

const WAIT_FOR_ANOTHER_POD = 15 * SECOND;

export async function withPod<T>(
  connection: Connection,
  pool: string,
  options: WithPodOptions,
  work: Work<T>,
): Promise<T> {
  const ttl = options.ttl === undefined ? undefined : asDuration(toMs(options.ttl));
  const acquire = (request: WithPodOptions) =>
    requestPod<Lease>(connection, 'POST', pathTo('pools', pool, 'leases'), request, {
      pod: request.pod,
      ttl,
    });
  const exclude = [...(options.exclude ?? [])];
  let retries = options.retries ?? 0;
  const sayWhyNot = (reason: string) => {
    if (retries > 0) options.onWarning?.(`not retrying: ${reason}`);
  };

  let lease = await acquire(options).catch((error) => {
    if (error instanceof ProblemError && error.code === 'no-pod-available')
      sayWhyNot('retries are for a pod that dies; --wait (wait in code) waits for a first pod');
    throw error;
  });
  for (; ; retries--) {
    const held = new HeldLease(connection, pool, lease, { ...options, ttl });
    let error: unknown;
    let wasReleased: boolean;
    try {
      const result = await attempt(held, options, work);
      if (held.signal.aborted) sayWhyNot('the work succeeded, although its pod has stopped');
      return result;
    } catch (thrown) {
      error = thrown;
      wasReleased = held.isReleased;
    } finally {
      await held.release();
    }

    if (error !== held.signal.reason || !(error instanceof LeaseBrokenError)) {
      sayWhyNot(
        whyCancelled(options) ??
          (wasReleased
            ? 'the work failed after it had released its pod'
            : 'the work failed, but its pod was not seen to die'),
      );
      throw error;
    }
    if (retries <= 0) throw error;
    const refusal = await whyNotRetry(connection, error, options);
    if (refusal) {
      sayWhyNot(refusal);
      throw error;
    }

    const { namespace, name, state } = error.verdict;
    // A pod that is over cannot be picked anyway, and a new pod of the same name may be.
    if (state !== 'gone' && state !== 'failed') exclude.push(`${namespace}/${name}`);
    options.onRetry?.(error);
    const wait = Math.max(toMs(options.wait ?? 0), WAIT_FOR_ANOTHER_POD);
    lease = await acquire({ ...options, pod: undefined, exclude, wait, reconnectFor: wait }).catch(
      (failure) => {
        sayWhyNot(whyCancelled(options) ?? `no other pod could be leased. ${messageOf(failure)}`);
        options.signal?.throwIfAborted();
        throw error;
      },
    );
  }
}

const whyCancelled = ({ signal }: WithPodOptions) =>
  signal?.aborted ? `the work was cancelled (${messageOf(signal.reason)})` : undefined;

async function whyNotRetry(
  connection: Connection,
  error: LeaseBrokenError,
  options: WithPodOptions,
): Promise<string | undefined> {
  const { retryLost, signal } = options;
  const stopped =
    error.verdict.stopped ||
    (error.retryable && !retryLost && (await stopsAfterReboot(connection, error, signal)));
  return (
    whyCancelled(options) ?? whyNotRetryable(error, { stopped, retryLost }) ?? options.vetoRetry?.(error)
  );
}

/** A node tells of its reboot a few seconds before it tells of the containers that died in it. */
async function stopsAfterReboot(
  connection: Connection,
  { verdict, cause }: LeaseBrokenError,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (cause?.reason !== 'Rebooted') return false;
  const result = await longPoll<PodWait>(
    connection,
    pathTo('pods', verdict.namespace, verdict.name, 'wait'),
    { for: 'stopped', uid: verdict.uid },
    { timeout: 5 * SECOND, signal },
  ).catch(() => undefined);
  return result?.outcome === 'met';
}
