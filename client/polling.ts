import type { Problem } from '../shared/contract.ts';
import { LONGEST_WAIT_MS, type Outcome, type Strategy } from '../shared/contract.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
import { asDuration, type Connection, type Duration, pathTo, toMs } from './connection.ts';
import { ProblemError } from './errors.ts';
import { Outage } from './outage.ts';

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

export async function requestPod<T>(
  connection: Connection,
  method: string,
  path: string,
  options: SelectOptions,
  extra: Input = {},
): Promise<T> {
  const { key, strategy, exclude, confirm, namespace, selector, holder, signal, onQueued } = options;
  const deadline = Date.now() + toMs(options.wait ?? 0);
  const outage = new Outage(options, deadline);
  const waiter = connection.waiter();
  let place: Problem | undefined;
  try {
    for (;;) {
      // Only an answer brings the ticket, which outlives a replica, and the position, so those are asked for briefly.
      const longest = !place ? SECOND / 10 : onQueued ? 5 * SECOND : LONGEST_WAIT_MS;
      const waitMs = Math.max(0, Math.min(longest, deadline - Date.now()));
      const askedAt = Date.now();
      try {
        const input = {
          key,
          strategy,
          exclude,
          confirm,
          namespace,
          selector,
          holder,
          wait: asDuration(waitMs),
          ...extra,
          ticket: place?.ticket ?? extra.ticket,
        };
        const answer = await connection.request<T>(method, path, { input, waitMs, waiter, signal });
        place = undefined;
        return answer;
      } catch (error) {
        if (!(error instanceof ProblemError && error.problem.status === 503)) {
          await outage.sitOut(error);
          continue;
        }
        outage.end();
        const { ticket, position, detail } = error.problem;
        if (position !== undefined && position !== place?.position) onQueued?.(position, detail, ticket);
        if (ticket) place = error.problem;
        if (Date.now() + SECOND / 20 >= deadline) throw error;
        if (await waiter.rest(deadline - Date.now(), signal)) continue;
        if (Date.now() - askedAt < waitMs * 0.9) await sleep(SECOND / 4, signal);
      }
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
  const outage = new Outage(options, deadline);
  const waiter = connection.waiter();
  try {
    for (;;) {
      // The first request answers at once, so that the wait has a resume token.
      const progressEvery = onProgress ? Math.round(Math.max(SECOND, (Date.now() - began) / 30)) : Infinity;
      const waitMs = last ? Math.max(0, Math.min(progressEvery, LONGEST_WAIT_MS, deadline - Date.now())) : 0;
      try {
        last = await connection.request<Result>('GET', path, {
          input: { ...input, createdAfter, timeout: asDuration(waitMs), resume: last?.resume },
          waitMs,
          waiter,
          signal,
        });
        outage.end();
        if (last.outcome !== 'timeout' || Date.now() >= deadline) return last;
        onProgress?.(last);
        await waiter.rest(deadline - Date.now(), signal);
      } catch (error) {
        await outage.sitOut(error);
      }
    }
  } finally {
    waiter.close();
  }
}
