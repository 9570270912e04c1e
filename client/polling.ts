import type { Problem } from '../shared/contract.ts';
import { LONGEST_WAIT_MS, type Outcome, type Strategy } from '../shared/contract.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
import { asDuration, type Connection, type Duration, pathTo, toMs } from './connection.ts';
import { isOutage, ProblemError } from './errors.ts';
import { graceOf, type RetryOptions, retry } from './outage.ts';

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
  /** How long to keep trying if the service cannot be reached at the start. Not at all, by default. */
  reconnectFor?: Duration;
  /** Free text, by which listings show who holds or waits. */
  holder?: string;
  signal?: AbortSignal;
  /** Called when the place in line changes. The first in line has position 1. */
  onQueued?(position: number, reason: string, ticket?: string): void;
  onWarning?(message: string): void;
}

type Input = Record<string, string | number | boolean | string[] | undefined>;

/** An outage is sat out until the call's deadline. At the start that takes `reconnectFor`, so that a wrong URL fails at once. */
function patienceOf(
  { reconnectFor = 0, signal, onWarning }: Pick<SelectOptions, 'reconnectFor' | 'signal' | 'onWarning'>,
  deadline: number,
): { atFirst: RetryOptions; later: RetryOptions } {
  const reconnectUntil = Date.now() + toMs(reconnectFor);
  const until = (error: unknown) =>
    isOutage(error) ? Math.max(reconnectUntil, graceOf(error) > 0 ? deadline : 0) : 0;
  return { atFirst: { until, signal, onWarning }, later: { until: deadline, signal, onWarning } };
}

/** The service is there, and has no pod to give just now. */
const isRefusal = (error: unknown): error is ProblemError =>
  error instanceof ProblemError &&
  error.problem.status === 503 &&
  (error.code !== 'busy' || error.problem.ticket !== undefined);

export async function requestPod<T>(
  connection: Connection,
  method: string,
  path: string,
  options: SelectOptions,
  extra: Input = {},
): Promise<T> {
  const { key, strategy, exclude, confirm, namespace, selector, holder, signal, onQueued } = options;
  const deadline = Date.now() + toMs(options.wait ?? 0);
  const { atFirst, later } = patienceOf(options, deadline);
  const waiter = connection.waiter();
  const wanted = { key, strategy, exclude, confirm, namespace, selector, holder, ...extra };
  let place: Problem | undefined;
  const ask = async () => {
    // Only an answer brings the ticket, which outlives a replica, and the position, so those are asked for briefly.
    const longest = !place ? SECOND / 10 : onQueued ? 5 * SECOND : LONGEST_WAIT_MS;
    const waitMs = Math.max(0, Math.min(longest, deadline - Date.now()));
    const heldUntil = Date.now() + waitMs * 0.9;
    const input = { ...wanted, wait: asDuration(waitMs), ticket: place?.ticket ?? extra.ticket };
    try {
      return { granted: await connection.requestOnce<T>(method, path, { input, waitMs, waiter, signal }) };
    } catch (error) {
      if (isRefusal(error)) return { refusal: error, wasHeld: Date.now() >= heldUntil };
      throw error;
    }
  };
  try {
    for (let patience = atFirst; ; patience = later) {
      const answer = await retry(ask, patience);
      if (!answer.refusal) {
        place = undefined;
        return answer.granted;
      }
      const { problem } = answer.refusal;
      const { ticket, position, detail } = problem;
      if (position !== undefined && position !== place?.position) onQueued?.(position, detail, ticket);
      if (ticket) place = problem;
      if (Date.now() + SECOND / 20 >= deadline) throw answer.refusal;
      if (await waiter.rest(deadline - Date.now(), signal)) continue;
      if (!answer.wasHeld) await sleep(SECOND / 4, signal);
    }
  } finally {
    waiter.close();
    // Otherwise the next free slot would wait a few seconds for this client. One that reuses its ticket comes back.
    if (place?.ticket && (!extra.reuseTicket || signal?.aborted))
      await connection
        .request('DELETE', pathTo('tickets', place.ticket), { signal: AbortSignal.timeout(SECOND) })
        .catch(() => {});
  }
}

export interface WaitOptions<Result> {
  /** 30 minutes by default. */
  timeout?: Duration;
  createdAfter?: string | Date;
  /** How long to keep trying if the service cannot be reached at the start. Not at all, by default. */
  reconnectFor?: Duration;
  signal?: AbortSignal;
  /** Called with the latest result: once a second at first and then less often, or on Lambda when there is news. */
  onProgress?(result: Result): void;
  onWarning?(message: string): void;
}

export async function longPoll<Result extends { outcome: Outcome; resume: string }>(
  connection: Connection,
  path: string,
  input: Input,
  options: WaitOptions<Result>,
): Promise<Result> {
  const { signal, onProgress } = options;
  const began = Date.now();
  const deadline = began + toMs(options.timeout ?? '30m');
  const createdAfter =
    options.createdAfter instanceof Date ? options.createdAfter.toISOString() : options.createdAfter;
  let last: Result | undefined;
  const { atFirst, later } = patienceOf(options, deadline);
  const waiter = connection.waiter();
  const ask = () => {
    // The first request answers at once, so that the wait has a resume token.
    const progressEvery = onProgress ? Math.round(Math.max(SECOND, (Date.now() - began) / 30)) : Infinity;
    const waitMs = last ? Math.max(0, Math.min(progressEvery, LONGEST_WAIT_MS, deadline - Date.now())) : 0;
    return connection.requestOnce<Result>('GET', path, {
      input: { ...input, createdAfter, timeout: asDuration(waitMs), resume: last?.resume },
      waitMs,
      waiter,
      signal,
    });
  };
  try {
    for (;;) {
      last = await retry(ask, last ? later : atFirst);
      if (last.outcome !== 'timeout' || Date.now() >= deadline) return last;
      onProgress?.(last);
      await waiter.rest(deadline - Date.now(), signal);
    }
  } finally {
    waiter.close();
  }
}
