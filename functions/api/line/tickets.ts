/** A ticket's life: it is taken, renewed by each request that sends it, and served once. */

import { randomBytes, randomUUID } from 'node:crypto';
import { isLive } from '../../../shared/domain/leases/entries.ts';
import type { Ticket, Wanted } from '../../../shared/domain/records/ticket.ts';
import { spanOfTicket } from '../../../shared/domain/report/span.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { hourOf, MINUTE } from '../../../shared/lib/time.ts';
import { outdate } from '../../../shared/services/hours.ts';
import { findLease } from '../../../shared/services/leases.ts';
import { LINE_CLEARED_EVERY } from '../../../shared/services/sizing.ts';
import type { Reach } from '../http/inputs.ts';
import type { Api } from '../pools/caches.ts';

export interface LineRequest extends Wanted {
  namespaces: Reach['namespaces'];
  wait: number;
  ticket?: string;
  reuseTicket?: boolean;
  /** How long a slot is kept for the ticket after the answer. */
  ticketTtl: number;
  holder?: string;
}

const MAX_EXCLUDED = 200;
/** How long a client may be away, as through an outage, and still have its place. */
const PLACE_LASTS = 5 * MINUTE;
const MAX_REUSES = 3;

type Place = Pick<Ticket, 'id' | 'pool' | 'number' | 'since' | 'served'>;

/** It names every field: tickets made by a spread each get a shape of their own, and a line of them is slow to read. */
function ticketFor(
  { id, pool, number, since, served }: Place,
  request: LineRequest,
  exclude: string[] | undefined,
  backBy: number,
): Ticket {
  const { namespace, namespaces, selector, uid, holder, ticketTtl } = request;
  const activeUntil = backBy + ticketTtl;
  const excludesMore = (exclude?.length ?? 0) > MAX_EXCLUDED || undefined;
  return {
    id,
    pool,
    number,
    since,
    served,
    namespace,
    namespaces,
    selector,
    exclude: excludesMore ? undefined : exclude,
    excludesMore,
    uid,
    holder,
    request: randomUUID().slice(-12),
    activeUntil,
    expiresAt: activeUntil + PLACE_LASTS,
  };
}

/** Of a long list, a ticket keeps the names that are in the pool. */
async function exclusionsOf(api: Api, pool: Pool, { exclude }: LineRequest): Promise<string[] | undefined> {
  if (!exclude || exclude.length <= MAX_EXCLUDED) return exclude;
  const names = new Set(
    (await api.poolCaches.pods(pool.name)).flatMap(({ namespace, name }) => [name, `${namespace}/${name}`]),
  );
  return exclude.filter((name) => names.has(name));
}

export async function takeTicket(
  api: Api,
  pool: Pool,
  request: LineRequest,
  backBy: number,
): Promise<Ticket> {
  const { store, clock } = api;
  const { after } = await store.lines.update(pool.name, (line) => ({
    last: (line?.last ?? 0) + 1,
    dueAt: line?.dueAt ?? clock.now() + LINE_CLEARED_EVERY,
  }));
  const place = {
    id: randomBytes(12).toString('hex'),
    pool: pool.name,
    number: after?.last ?? 0,
    since: clock.now(),
  };
  const ticket = ticketFor(place, request, await exclusionsOf(api, pool, request), backBy);
  await store.tickets.update(ticket.id, () => ticket);
  return ticket;
}

/**
 * A ticket that was served gets its place back only if its pod may have been useless: the lease has been given back, and
 * from the second time on the request excludes that pod.
 */
async function mayReuse(
  api: Api,
  { served }: Ticket,
  { reuseTicket, exclude }: LineRequest,
): Promise<boolean> {
  if (!reuseTicket || !served || served.times > MAX_REUSES) return false;
  const { namespace, name } = served.pod;
  const isExcluded = exclude?.some((each) => each === name || each === `${namespace}/${name}`);
  return (
    (served.times === 1 || isExcluded === true) &&
    !isLive(await findLease(api, served.lease ?? ''), api.clock.now())
  );
}

/** Undefined for a ticket that has lapsed or is used up. Its client then starts again at the back. */
export async function renewTicket(
  api: Api,
  pool: Pool,
  request: LineRequest,
  backBy: number,
): Promise<Ticket | undefined> {
  const exclude = await exclusionsOf(api, pool, request);
  const { before, after } = await api.store.tickets.update(request.ticket ?? '', async (ticket) =>
    ticket?.pool === pool.name &&
    ticket.expiresAt > api.clock.now() &&
    (!ticket.ended || (await mayReuse(api, ticket, request)))
      ? ticketFor(ticket, request, exclude, backBy)
      : undefined,
  );
  return after === before ? undefined : after;
}

/** Changes a ticket unless it has ended, or a later request has taken it over. Says whether it did. */
export async function editOwnTicket(
  { store }: Api,
  { id, request }: Ticket,
  change: Partial<Ticket>,
): Promise<boolean> {
  const { before, after } = await store.tickets.update(id, (ticket) =>
    ticket && !ticket.ended && ticket.request === request ? { ...ticket, ...change } : undefined,
  );
  return after !== before;
}

export async function giveUpTicket(api: Api, id: string): Promise<void> {
  await api.store.tickets.update(id, async (ticket) => {
    if (!ticket) return undefined;
    const span = ticket.span ?? spanOfTicket(ticket, api.clock.now(), 'unserved');
    if (!ticket.span) await outdate(api, hourOf(span.until));
    return { ...ticket, ended: true, served: undefined, span };
  });
}
