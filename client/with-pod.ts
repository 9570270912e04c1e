import type { Lease, PodWait, Verdict } from '../shared/contract.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
import { asDuration, type Connection, type Duration, pathTo, toMs } from './connection.ts';
import { LeaseBrokenError } from './errors.ts';
import { HeldLease } from './held-lease.ts';
import { longPoll, requestPod, type SelectOptions } from './polling.ts';

export interface WithPodOptions extends SelectOptions {
  /** `NAME` or `NAMESPACE/NAME`, in place of a pick. */
  pod?: string;
  /** How long the lease outlives a holder that has died. 60s. */
  ttl?: Duration;
  /** Further attempts, each on another pod, after a break whose cause is retryable. None by default. */
  retries?: number;
  /** Retry even when the first pod is not known to have stopped, so the work may run twice. */
  retryLost?: boolean;
  /** A connection often resets before Kubernetes reports the death, so after an error the pod is watched this long. 4s. */
  linger?: Duration;
  /** How long work that ignores its signal is waited for. 5s. */
  windDown?: Duration;
  onDraining?(lease: Lease): void;
  onRetry?(error: LeaseBrokenError): void;
  onWarning?(message: string): void;
}

export type Work<T> = (pod: Verdict, signal: AbortSignal) => T | Promise<T>;

const WAIT_FOR_ANOTHER_POD = 15 * SECOND;

export async function withPod<T>(
  connection: Connection,
  pool: string,
  options: WithPodOptions,
  work: Work<T>,
): Promise<T> {
  const ttl = asDuration(toMs(options.ttl ?? '60s'));
  const acquire = (request: WithPodOptions) =>
    requestPod<Lease>(connection, 'POST', pathTo('pools', pool, 'leases'), request, {
      pod: request.pod,
      ttl,
    });
  const exclude = [...(options.exclude ?? [])];
  let lease = await acquire(options);
  for (let retries = options.retries ?? 0; ; retries--) {
    const held = new HeldLease(connection, pool, lease, { ...options, ttl });
    try {
      return await attempt(held, options, work).finally(() => held.release());
    } catch (error) {
      if (
        error !== held.signal.reason ||
        !(error instanceof LeaseBrokenError) ||
        retries <= 0 ||
        !(await mayRetry(connection, error, options))
      )
        throw error;
      const { namespace, name, state } = error.verdict;
      // A pod that is over cannot be picked anyway, and a new pod of the same name may be.
      if (state !== 'gone' && state !== 'failed') exclude.push(`${namespace}/${name}`);
      options.onRetry?.(error);
      const wait = Math.max(toMs(options.wait ?? 0), WAIT_FOR_ANOTHER_POD);
      lease = await acquire({ ...options, pod: undefined, exclude, wait }).catch((failure) => {
        options.signal?.throwIfAborted();
        options.onWarning?.(failure instanceof Error ? failure.message : String(failure));
        throw error;
      });
    }
  }
}

async function attempt<T>(held: HeldLease, options: WithPodOptions, work: Work<T>): Promise<T> {
  const signal = options.signal ? AbortSignal.any([held.signal, options.signal]) : held.signal;
  signal.throwIfAborted();
  const settled = new AbortController();
  const abandoned = new Promise<never>((_, reject) => {
    const giveUp = () =>
      sleep(toMs(options.windDown ?? '5s'), settled.signal).then(() => reject(signal.reason));
    signal.addEventListener('abort', giveUp, { signal: settled.signal });
  });
  try {
    const result = await Promise.race([work(held.lease.pod, signal), abandoned]);
    signal.throwIfAborted();
    return result;
  } catch (error) {
    await sleep(toMs(options.linger ?? '4s'), signal);
    held.signal.throwIfAborted();
    throw error;
  } finally {
    settled.abort();
    abandoned.catch(() => {});
  }
}

async function mayRetry(
  connection: Connection,
  { retryable, verdict, cause }: LeaseBrokenError,
  { retryLost, signal }: WithPodOptions,
): Promise<boolean> {
  if (!retryable || signal?.aborted) return false;
  if (verdict.stopped || retryLost) return true;
  if (cause?.reason !== 'Rebooted') return false;
  // A node tells of its reboot a few seconds before it tells of the containers that died in it.
  const path = pathTo('pods', verdict.namespace, verdict.name, 'wait');
  const result = await longPoll<PodWait>(
    connection,
    path,
    { for: 'stopped', uid: verdict.uid },
    { timeout: 5 * SECOND, signal },
  ).catch(() => undefined);
  return result?.outcome === 'met';
}
