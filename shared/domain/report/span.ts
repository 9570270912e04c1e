/** A pool's demand is made of spans: each is one lease, one place in line, or one job from its pod's creation to its end. */

import { earliest, HOUR } from '../../lib/time.ts';
import type { LeaseRecord } from '../records/lease.ts';
import type { PodRecord } from '../records/pod.ts';
import { createdAtOf } from '../records/pod.ts';
import type { JobTimes, Span } from '../records/span.ts';
import type { Ticket } from '../records/ticket.ts';
import { runnerOf } from '../runners/all.ts';

/** A lease or a ticket that has ended is kept this long, by when its hour has been added up. */
export const SPANS_KEPT_FOR = 6 * HOUR;

export const spanOfLease = (
  { pool, grantedAt, countedUntil }: LeaseRecord,
  namespace: string,
  until: number,
): Span => ({
  pool,
  namespaces: [namespace],
  from: countedUntil ?? grantedAt,
  until,
  started: countedUntil === undefined || undefined,
});

/** The first end that a lease meets is the one that counts. */
export const heldUntil = (lease: LeaseRecord, until: number): LeaseRecord =>
  lease.span || !lease.namespace ? lease : { ...lease, span: spanOfLease(lease, lease.namespace, until) };

export function spanOfTicket(ticket: Ticket, at: number, outcome?: 'served' | 'unserved'): Span {
  const { pool, namespace, namespaces, since, activeUntil, leftAt } = ticket;
  const until = Math.max(since, outcome === 'served' ? at : Math.min(at, leftAt ?? activeUntil));
  return {
    pool,
    namespaces: namespace ? [namespace] : namespaces,
    from: since,
    until,
    waitedMs: until - since,
    unserved: outcome === 'unserved' || undefined,
  };
}

/** Undefined for a pod that is only a part of another's job. */
export function jobTimesOf(record: PodRecord): JobTimes | undefined {
  const { verdict, facts, gotJobAt } = record;
  if (!verdict || verdict.placeholder || runnerOf(verdict.labels)?.isExtra?.(verdict.labels))
    return undefined;
  const isApp = (name: string) =>
    facts.newest?.pod.containers.some((c) => c.name === name && c.role === 'app');
  const startedAt = earliest(
    Date.parse(verdict.startedAt ?? '') || undefined,
    ...facts.memory.runs.map((run) => (isApp(run.container) && run.startedAt) || undefined),
  );
  const from = gotJobAt ?? Math.min(createdAtOf(record), startedAt ?? Infinity);
  return startedAt === undefined ? [from] : [from, Math.max(from, startedAt)];
}

export function spanOfJob(
  { pool, namespace }: { pool: string; namespace: string },
  [from, startedAt]: JobTimes,
  until: number,
  hasEnded: boolean,
): Span {
  return {
    pool,
    namespaces: [namespace],
    from,
    until: Math.max(from, until),
    waitedMs: Math.max(0, (startedAt ?? until) - from),
    started: startedAt !== undefined || undefined,
    unserved: (hasEnded && startedAt === undefined) || undefined,
  };
}
