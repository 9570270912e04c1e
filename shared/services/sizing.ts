/** Keeps each hour's totals of demand, and reads a period's from them. */

import type { Span } from '../domain/records/span.ts';
import type { LineRecord } from '../domain/records/ticket.ts';
import type { SpanTotal } from '../domain/report/sizing.ts';
import { inParts, spanTotalsOf } from '../domain/report/sizing.ts';
import { SPANS_KEPT_FOR, spanOfJob, spanOfTicket } from '../domain/report/span.ts';
import type { HourRecord } from '../domain/report/totals.ts';
import { chunks, forEachLimited } from '../lib/concurrency.ts';
import { HOUR, hourOf, MINUTE } from '../lib/time.ts';
import type { Store } from '../store/store.ts';
import type { Deps } from './deps.ts';
import { addedUpAt, outdate } from './hours.ts';

/** No span that ended at this time or later has expired. */
export const hasSpansSince = (time: number, now: number): boolean => time > now - SPANS_KEPT_FOR + MINUTE;

async function spansEnded({ spans, endings }: Store, since: number, before: number): Promise<Span[]> {
  const found: Span[] = [];
  for await (const { value } of spans(since, before).scan()) found.push(value);
  for (const query of [endings.deaths(since, before), endings.finishes(since, before)])
    for await (const { value } of query.scan())
      if (value.times) found.push(spanOfJob(value, value.times, value.at, true));
  return found;
}

export async function addUpSpans(
  { store, clock }: Deps,
  id: string,
  { expiresAt }: HourRecord,
): Promise<void> {
  const hour = Number(id);
  if (!hasSpansSince(hour, clock.now()) && (await store.sizings.get(`${id}-0`))) return;
  const parts = inParts(spanTotalsOf(await spansEnded(store, hour, hour + HOUR)));
  // The first part is written last, since it stands for them all.
  for (const [i, totals] of [...parts.entries()].reverse())
    await store.sizings.update(`${id}-${i}`, () => ({ totals, parts: parts.length, expiresAt }));
}

/** Of the spans that have ended since then, which is the start of an hour unless `hasSpansSince` it. */
export async function readSpanTotals(
  { store, clock }: Deps,
  since: number,
  keep: (total: Pick<Span, 'pool' | 'namespaces'>) => boolean,
): Promise<SpanTotal[]> {
  const now = clock.now();
  const hours: number[] = [];
  for (let hour = hourOf(since); hour < now + MINUTE; hour += HOUR) hours.push(hour);
  const records = await store.hours.getEach(hours.map(String));
  const isOpen = (hour: number) =>
    hour < since ||
    addedUpAt(hour) > now ||
    (records.get(String(hour))?.dueAt !== undefined && hasSpansSince(hour, now));

  const found: SpanTotal[][] = [];
  const closed = hours.filter((hour) => !isOpen(hour) && records.get(String(hour)));
  await forEachLimited(chunks(closed, 24), 4, async (some) => {
    const firsts = await store.sizings.getEach(some.map((hour) => `${hour}-0`));
    const others = some.flatMap((hour) =>
      Array.from({ length: (firsts.get(`${hour}-0`)?.parts ?? 1) - 1 }, (_, i) => `${hour}-${i + 1}`),
    );
    for (const part of [...firsts.values(), ...(await store.sizings.getMany(others))])
      found.push(part?.totals.filter(keep) ?? []);
  });
  await forEachLimited(hours.filter(isOpen), 4, async (hour) => {
    found.push(spanTotalsOf((await spansEnded(store, Math.max(since, hour), hour + HOUR)).filter(keep)));
  });
  return found.flat();
}

export const LINE_CLEARED_EVERY = 5 * MINUTE;

/** A client that goes away ends no ticket, and its wait is just what a pool that is too small causes. */
export async function endLapsedTickets(deps: Deps, pool: string, { last }: LineRecord): Promise<void> {
  const { store, clock } = deps;
  const now = clock.now();
  const lapsed: string[] = [];
  let isEmpty = true;
  for await (const { id, value } of store.tickets.lineOf(pool).scan()) {
    isEmpty = false;
    if (value.expiresAt <= now) lapsed.push(id);
  }
  await forEachLimited(lapsed, 8, (id) =>
    store.tickets.update(id, async (ticket) => {
      if (!ticket || ticket.ended || ticket.expiresAt > now) return undefined;
      const span = spanOfTicket(ticket, now, 'unserved');
      await outdate(deps, hourOf(span.until));
      return { ...ticket, ended: true, span };
    }),
  );
  // A ticket that has just been taken may not be in the index yet, so it takes two looks to find a line unused.
  await store.lines.update(pool, (line) => {
    const isUnused = isEmpty && line?.last === line?.seen;
    return line && { last: line.last, seen: last, dueAt: isUnused ? undefined : now + LINE_CLEARED_EVERY };
  });
}
