import { LONGEST_WAIT_MS, type Outcome, type Strategy } from '../shared/contract.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
import { asDuration, type Connection, type Duration, toMs } from './connection.ts';
import { isOutage, ProblemError } from './errors.ts';

/** One request waits 25 s at most, so these loop. */

export interface PodFilter {
  namespace?: string;
  selector?: string;
}

export interface SelectOptions extends PodFilter {
  key?: string;
  strategy?: Strategy;
  exclude?: string[];
  confirm?: boolean;
  /** How long to wait for a pod to become available. Not at all, by default. */
  wait?: Duration;
  signal?: AbortSignal;
}

type Input = Record<string, string | number | boolean | string[] | undefined>;

export async function requestPod<T>(
  connection: Connection,
  method: string,
  path: string,
  options: SelectOptions,
  extra: Input = {},
): Promise<T> {
  const { key, strategy, exclude, confirm, namespace, selector, signal } = options;
  const deadline = Date.now() + toMs(options.wait ?? 0);
  for (;;) {
    const waitMs = Math.max(0, Math.min(LONGEST_WAIT_MS, deadline - Date.now()));
    try {
      return await connection.request<T>(method, path, {
        input: { key, strategy, exclude, confirm, namespace, selector, wait: asDuration(waitMs), ...extra },
        waitMs,
        signal,
      });
    } catch (error) {
      if (
        !(error instanceof ProblemError && error.problem.status === 503) ||
        Date.now() + SECOND / 4 >= deadline
      )
        throw error;
      await sleep(SECOND / 4, signal);
    }
  }
}

export interface WaitOptions<Result> {
  /** 30 minutes by default. */
  timeout?: Duration;
  createdAfter?: string | Date;
  signal?: AbortSignal;
  /** Called about once a second with the latest result. */
  onProgress?(result: Result): void;
  onWarning?(message: string): void;
}

/** An outage at the start is an error. Once the wait has begun, it is retried until the timeout. */
export async function longPoll<Result extends { outcome: Outcome; resume: string }>(
  connection: Connection,
  path: string,
  input: Input,
  options: WaitOptions<Result>,
): Promise<Result> {
  const { signal, onProgress, onWarning } = options;
  const deadline = Date.now() + toMs(options.timeout ?? '30m');
  const createdAfter =
    options.createdAfter instanceof Date ? options.createdAfter.toISOString() : options.createdAfter;
  let last: Result | undefined;
  let warned = false;
  for (;;) {
    // The first request answers at once, so that the wait has a resume token.
    const waitMs = last
      ? Math.max(0, Math.min(onProgress ? SECOND : LONGEST_WAIT_MS, deadline - Date.now()))
      : 0;
    try {
      last = await connection.request<Result>('GET', path, {
        input: { ...input, createdAfter, timeout: asDuration(waitMs), resume: last?.resume },
        waitMs,
        signal,
      });
      warned = false;
      if (last.outcome !== 'timeout' || Date.now() >= deadline) return last;
      onProgress?.(last);
    } catch (error) {
      if (!last || !isOutage(error) || Date.now() >= deadline) throw error;
      if (!warned && error instanceof Error) onWarning?.(`${error.message}; still waiting`);
      warned = true;
      await sleep(SECOND, signal);
    }
  }
}
