/** Serves the requests that wait first come, first served. One that does not wait comes after them all. */

import type { Verdict } from '../../../shared/contract.ts';
import { countAhead, isNextInLine, keptAhead } from '../../../shared/domain/leases/line.ts';
import type { Ticket } from '../../../shared/domain/records/ticket.ts';
import { spanOfTicket } from '../../../shared/domain/report/span.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { hourOf, SECOND } from '../../../shared/lib/time.ts';
import { SERVICE_STOPPING } from '../../../shared/ports/invocation.ts';
import { outdate } from '../../../shared/services/hours.ts';
import { releaseLease } from '../../../shared/services/leases.ts';
import { ApiError, PROBLEMS } from '../http/problem.ts';
import type { Api } from '../pools/caches.ts';
import type { Line, Standing } from '../pools/line.ts';
import type { Listening, Wait, Waiting } from '../waiting/wait.ts';
import { whileStale } from '../waiting/wait.ts';
import type { LineRequest } from './tickets.ts';
import { editOwnTicket, giveUpTicket, renewTicket, takeTicket } from './tickets.ts';

/** What the line leaves for one request. */
export interface Share {
  standing: Standing;
  /** The slots of a pod that are kept for those ahead. */
  keptOn(uid: string): number;
  isFirst: boolean;
}

/** A pick or a lease. */
export interface Taken {
  pod: Verdict;
  /** The lease's id. */
  id?: string;
}

/** What was taken, or else why nothing was. */
export type SearchResult<T> = { taken: T } | { refusal: ApiError };

export interface Attempt<T> {
  /** `share` may be asked for a fresher copy. */
  run(api: Api, share: (urgent: boolean) => Promise<Share>): Promise<SearchResult<T>>;
  /** What may change its result, beside the line. */
  channels?: string[];
}

const MAX_WAITING = 20_000;

const shareOf =
  (line: Line, number: number) =>
  async (urgent: boolean): Promise<Share> => {
    const standing = await line.read(urgent);
    const kept = keptAhead(standing.turns, number);
    return {
      standing,
      keptOn: (uid) => kept.get(uid) ?? 0,
      isFirst: (standing.waiting[0]?.number ?? Infinity) >= number,
    };
  };

/** A request with no ticket tries once as the last in line, and takes a ticket only if it must. */
export async function waitInLine<T extends Taken>(
  api: Api,
  pool: Pool,
  request: LineRequest,
  waiting: Waiting,
  attempt: Attempt<T>,
): Promise<T> {
  const line = api.poolCaches.lineOf(pool);
  const backBy = api.clock.now() + (request.wait > 0 ? waiting.backWithin(request.wait) : 0);
  let ticket = request.ticket ? await renewTicket(api, pool, request, backBy) : undefined;
  // Whoever joined the line before this request, through any process, comes before it.
  if (pool.maxLeasesPerPod) await api.store.changes.allHeard?.();

  if (!ticket) {
    const result = await attempt.run(api, shareOf(line, Infinity));
    if ('taken' in result) return result.taken;
    if (request.wait === 0) throw result.refusal;
    if ((await line.read()).waiting.length >= MAX_WAITING)
      throw new ApiError(
        'busy',
        `The line of pool ${pool.name} is full: ${MAX_WAITING} requests are waiting.`,
      );
    ticket = await takeTicket(api, pool, request, backBy);
  }

  // Its place counts up to the try that succeeds, so that it never overlaps the lease which that grants.
  let triedAt = ticket.since;
  const run: Attempt<T>['run'] = (api, share) => {
    triedAt = api.clock.now();
    return attempt.run(api, share);
  };
  const wait = waitForTurn(api, line, ticket, { ...attempt, run }, ticket.id !== request.ticket);
  const timeoutMs = Math.max(0, backBy - api.clock.now());
  const result = await waiting.until(api, { ...wait, timeoutMs }).catch(async (error) => {
    // After a 503 the client comes back with its ticket.
    if (error instanceof ApiError && PROBLEMS[error.code] < 500) await giveUpTicket(api, ticket.id);
    throw error;
  });
  if ('taken' in result) return serve(api, ticket, result.taken, triedAt);

  // A client that hangs up may only have lost its connection, so it keeps its place, but no slot waits for it.
  if (waiting.signal?.aborted && waiting.signal.reason !== SERVICE_STOPPING)
    await editOwnTicket(api, ticket, { activeUntil: 0, leftAt: api.clock.now() });
  const ahead = countAhead((await line.read(true)).waiting, ticket.number);
  const { code, message, extra } = result.refusal;
  throw new ApiError(code, message, { ...extra, ticket: ticket.id, position: ahead + 1 });
}

function waitForTurn<T>(
  api: Api,
  line: Line,
  ticket: Ticket,
  { run, channels = [] }: Attempt<T>,
  isNew: boolean,
): Omit<Wait<SearchResult<T>, Api>, 'timeoutMs'> {
  const { id, pool, number, namespace, namespaces, selector, exclude, excludesMore, uid } = ticket;
  const { channel } = api.store.tickets.lineOf(pool);
  const turn: Listening = {
    interest: { ticket: { id, number, namespace, namespaces, selector, exclude, excludesMore, uid } },
    attend: (wake) => line.attend(id, wake),
  };
  return {
    minIntervalMs: 1,
    readsPool: {
      size: () => api.poolCaches.sizeOf(pool),
      channels: isNew ? undefined : [channel, ...channels],
    },
    async look(api, listen) {
      for (const each of channels) listen(each);
      listen(channel, turn);
      const value = await run(api, shareOf(line, number));
      if ('taken' in value) return { value, done: true };
      // Nothing announces that a ticket ahead has lapsed, or that the cluster will answer again.
      const { waiting, turns } = await line.read();
      const keepsLooking =
        value.refusal.code !== 'no-pod-available' || excludesMore || isNextInLine(waiting, turns, number);
      return { value, done: false, againInMs: keepsLooking ? whileStale() : Infinity };
    },
  };
}

/** Several requests may have sent one ticket and each found a slot. Only the one that holds the ticket keeps it. */
async function serve<T extends Taken>(api: Api, ticket: Ticket, taken: T, at: number): Promise<T> {
  const { namespace, name } = taken.pod;
  const served = { times: (ticket.served?.times ?? 0) + 1, pod: { namespace, name }, lease: taken.id };
  const [isOwn] = await Promise.all([
    editOwnTicket(api, ticket, { ended: true, served, span: spanOfTicket(ticket, at, 'served') }),
    outdate(api, hourOf(at)),
  ]);
  if (!isOwn) {
    if (taken.id) await releaseLease(api, taken.id);
    throw new ApiError('no-pod-available', 'The ticket has been given up, or sent with a later request.');
  }
  api.metrics.observe('queue_seconds', (api.clock.now() - ticket.since) / SECOND, { pool: ticket.pool });
  return taken;
}
