import { randomBytes } from 'node:crypto';
import { isNextInLine, keptAhead } from '../../../shared/domain/leases/line.ts';
import type { Ticket, Wanted } from '../../../shared/domain/records/ticket.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { SERVICE_STOPPING } from '../../../shared/ports/invocation.ts';
import type { Scope } from '../access/authorize.ts';
import { ApiError, PROBLEMS } from '../http/problem.ts';
import type { Api } from '../http/route.ts';
import { longPoll, WHILE_STALE } from '../waits/long-poll.ts';
import type { Standing } from './line.ts';

/** Serves the requests that wait first come, first served. One that does not wait comes after them all. */

export interface LineRequest extends Wanted {
  namespaces: Scope['namespaces'];
  wait: number;
  ticket?: string;
  reuseTicket?: boolean;
  /** How long a slot is kept for the ticket after the answer. */
  ticketTtl: number;
  holder?: string;
}

/** What the line leaves for one request. */
export interface Share {
  standing: Standing;
  /** The slots of a pod that are kept for those ahead. */
  keptOn(uid: string): number;
  isFirst: boolean;
}

/** What was taken, or else why nothing was. */
export type SearchResult<T> = { taken: T } | { refusal: ApiError };

/** `share` may be asked for a fresher copy. */
type Attempt<T> = (share: (urgent: boolean) => Promise<Share>) => Promise<SearchResult<T>>;

const MAX_WAITING = 20_000;
const MAX_EXCLUDED = 200;
/** How long a client may be away, as through an outage, and still have its place. */
const PLACE_LASTS = 5 * MINUTE;

export async function waitInLine<T>(
  api: Api,
  pool: Pool,
  request: LineRequest,
  signal: AbortSignal | undefined,
  attempt: Attempt<T>,
  channels: string[] = [],
): Promise<T> {
  const { clock, metrics } = api;
  const line = api.poolCaches.lineOf(pool);
  const sleeper = request.wait > 0 ? api.sleeper : undefined;
  // The ticket of a client that sleeps stays active until it is due back.
  const deadline = clock.now() + (sleeper?.dueBackMs ?? request.wait);
  let ticket = request.ticket ? await renewTicket(api, pool, request, deadline) : undefined;
  const lineChannel = api.store.tickets.lineOf(pool.name).channel;
  await sleeper?.skipUnlessNews([lineChannel, ...channels], () => api.poolCaches.sizeOf(pool.name), !ticket);
  // Whoever joined the line before this request, through any process, comes before it.
  if (pool.maxLeasesPerPod) await api.store.changes.catchUp?.();
  const share = async (urgent: boolean): Promise<Share> => {
    const standing = await line.read(urgent);
    const number = ticket?.number ?? Infinity;
    const kept = keptAhead(standing.turns, number);
    return {
      standing,
      keptOn: (uid) => kept.get(uid) ?? 0,
      isFirst: (standing.waiting[0]?.number ?? Infinity) >= number,
    };
  };

  if (!ticket) {
    const result = await attempt(share);
    if ('taken' in result) return result.taken;
    if (request.wait === 0) throw result.refusal;
    if ((await line.read()).waiting.length >= MAX_WAITING)
      throw new ApiError(
        'busy',
        `The line of pool ${pool.name} is full: ${MAX_WAITING} requests are waiting.`,
      );
    ticket = await takeTicket(api, pool, request, deadline);
  }

  const { id, number, since, namespace, namespaces, selector, exclude, uid } = ticket;
  let leave: (() => void) | undefined;
  const timeoutMs = Math.max(0, deadline - clock.now());
  const result = await longPoll<SearchResult<T>>(
    api,
    { timeoutMs, signal, minIntervalMs: 1 },
    async (listen, wake) => {
      for (const channel of channels) listen(channel);
      if (sleeper)
        listen(lineChannel, { ticket: { id, number, namespace, namespaces, selector, exclude, uid } });
      else leave ??= line.attend(id, wake);
      const value = await attempt(share);
      if ('taken' in value) return { value, done: true };
      // The line says when to look again. A pod that only the cluster has yet to confirm is asked for now and then.
      const isUnconfirmed = value.refusal.code !== 'no-pod-available';
      if (!sleeper) return { value, done: false, againInMs: isUnconfirmed ? SECOND : Infinity };
      // Nothing rings when a ticket ahead lapses, so the one that would then have its slot keeps looking.
      const { waiting, turns } = await line.read();
      const keepsLooking = isUnconfirmed || isNextInLine(waiting, turns, number);
      return { value, done: false, againInMs: keepsLooking ? WHILE_STALE : Infinity };
    },
  )
    .catch(async (error) => {
      // After a 503 the client comes back with its ticket.
      if (error instanceof ApiError && PROBLEMS[error.code] < 500) await endTicket(api, id);
      throw error;
    })
    .finally(() => leave?.());

  if ('taken' in result) {
    await endTicket(api, id);
    metrics.observe('queue_seconds', (clock.now() - since) / SECOND, { pool: pool.name });
    return result.taken;
  }
  // A client that hangs up may only have lost its connection, so it keeps its place, but no slot waits for it.
  if (signal?.aborted && signal.reason !== SERVICE_STOPPING)
    await api.store.tickets.update(id, (own) =>
      own?.activeUntil === deadline + request.ticketTtl ? { ...own, activeUntil: 0 } : undefined,
    );
  const position = 1 + (await line.read(true)).waiting.filter((other) => other.number < number).length;
  const { code, message, extra } = result.refusal;
  throw new ApiError(code, message, { ...extra, ticket: id, position });
}

/** It names every field: tickets made by a spread each get a shape of their own on Node 20, and a line of them is slow to read. */
function ticketFor(
  { id, pool, number, since }: Pick<Ticket, 'id' | 'pool' | 'number' | 'since'>,
  { namespace, namespaces, selector, exclude, uid, holder, ticketTtl }: LineRequest,
  deadline: number,
): Ticket {
  const activeUntil = deadline + ticketTtl;
  return {
    id,
    pool,
    number,
    since,
    namespace,
    namespaces,
    selector,
    exclude: exclude?.slice(0, MAX_EXCLUDED),
    uid,
    holder,
    activeUntil,
    expiresAt: activeUntil + PLACE_LASTS,
  };
}

async function takeTicket(
  { store, clock }: Api,
  pool: Pool,
  request: LineRequest,
  deadline: number,
): Promise<Ticket> {
  const { after } = await store.lines.update(pool.name, (line) => ({ last: (line?.last ?? 0) + 1 }));
  const id = randomBytes(12).toString('hex');
  const place = { id, pool: pool.name, number: after?.last ?? 0, since: clock.now() };
  const ticket = ticketFor(place, request, deadline);
  await store.tickets.update(id, () => ticket);
  return ticket;
}

/** Undefined for a ticket that has lapsed, or was served and is not reused. Its client then starts again at the back. */
async function renewTicket({ store }: Api, pool: Pool, request: LineRequest, deadline: number) {
  const isValid = (ticket: Ticket | undefined): ticket is Ticket =>
    ticket?.pool === pool.name && (!ticket.ended || request.reuseTicket === true);
  const { after } = await store.tickets.update(request.ticket ?? '', (ticket) =>
    isValid(ticket) ? ticketFor(ticket, request, deadline) : undefined,
  );
  return isValid(after) ? after : undefined;
}

export async function endTicket({ store }: Api, id: string): Promise<void> {
  await store.tickets.update(id, (ticket) =>
    ticket && !ticket.ended ? { ...ticket, ended: true } : undefined,
  );
}
