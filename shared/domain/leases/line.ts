import { digest } from '../../lib/digest.ts';
import { isSameJson } from '../../lib/json.ts';
import { matches } from '../labels/selector.ts';
import type { PodPlacement } from '../records/pod.ts';
import type { Ticket, Wanted } from '../records/ticket.ts';
import type { PodName, PodRef } from '../snapshots/types.ts';

/** Who in a pool's line may take a slot now. */

/** A pod that can take work, and how many more leases. */
export interface Vacancy {
  pod: PodPlacement & PodRef;
  slots: number;
}

/** A slot that is kept for a ticket. */
export interface Turn<T = Ticket> {
  ticket: T;
  uid: string;
}

/** A line is gone through at each change of its pool, so what follows from a request alone is worked out once. */
const digests = new WeakMap<Wanted, { kind: string; excluded: Set<string> }>();

function digestOf(wanted: Wanted) {
  const { namespace, namespaces, selector, exclude } = wanted;
  const known = digests.get(wanted) ?? {
    kind: digest(namespace, namespaces, selector, exclude),
    excluded: new Set(exclude),
  };
  digests.set(wanted, known);
  return known;
}

export function suits(wanted: Wanted, pod: PodPlacement & PodName): boolean {
  const { namespace, namespaces, selector, exclude } = wanted;
  const excluded = exclude && digestOf(wanted).excluded;
  return (
    (!namespace || pod.namespace === namespace) &&
    (!namespaces || namespaces.includes(pod.namespace)) &&
    (!selector || matches(selector, pod.labels)) &&
    !(excluded?.has(pod.name) || excluded?.has(`${pod.namespace}/${pod.name}`))
  );
}

/**
 * Gives each ticket in turn the first free slot that it can use. One that can use none is passed over, and so blocks
 * nobody. `slotsOn` is for a ticket that names its pod, which need not be ready.
 */
export function assignTurns<T extends Wanted>(
  line: Iterable<T>,
  vacancies: readonly Vacancy[],
  slotsOn: (uid: string) => number,
): Turn<T>[] {
  const turns: Turn<T>[] = [];
  const taken = new Map<string, number>();
  const hasRoom = (uid: string, slots: number) => (taken.get(uid) ?? 0) < slots;
  /** For each kind of request, the vacancies before this one are of no use. */
  const searchedTo = new Map<string, number>();

  function find(ticket: T): string | undefined {
    if (ticket.uid) return hasRoom(ticket.uid, slotsOn(ticket.uid)) ? ticket.uid : undefined;
    if (vacancies.length === 0 || ticket.excludesMore) return undefined;
    const { namespace = '', namespaces, selector, exclude } = ticket;
    const kind = namespaces || selector || exclude ? digestOf(ticket).kind : namespace;
    for (let at = searchedTo.get(kind) ?? 0; ; at++) {
      const vacancy = vacancies[at];
      if (vacancy && !(hasRoom(vacancy.pod.uid, vacancy.slots) && suits(ticket, vacancy.pod))) continue;
      searchedTo.set(kind, at);
      return vacancy?.pod.uid;
    }
  }

  for (const ticket of line) {
    const uid = find(ticket);
    if (!uid) continue;
    taken.set(uid, (taken.get(uid) ?? 0) + 1);
    turns.push({ ticket, uid });
  }
  return turns;
}

/** How many slots of each pod are kept for the tickets before this number. */
export function keptAhead(turns: readonly Turn[], number: number): Map<string, number> {
  const kept = new Map<string, number>();
  for (const { ticket, uid } of turns) {
    if (ticket.number >= number) break;
    kept.set(uid, (kept.get(uid) ?? 0) + 1);
  }
  return kept;
}

/** How many tickets of a line, which is in order, come before this number. */
export function countAhead(line: readonly Ticket[], number: number): number {
  let [low, high] = [0, line.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((line[middle]?.number ?? Infinity) < number) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whether a slot is kept for this ticket, or for one of those just ahead of it. */
export const isNextInLine = (line: readonly Ticket[], turns: readonly Turn[], number: number): boolean =>
  turns.length > 0 && (line[turns.length]?.number ?? Infinity) >= number;

const termsOf = ({ activeUntil, expiresAt, request, ...terms }: Ticket) => terms;

/** Its client has only asked again in time, which changes nothing for anyone in the line. */
export const isRenewal = (was: Ticket, is: Ticket, now: number): boolean =>
  was.activeUntil > now && is.activeUntil >= was.activeUntil && isSameJson(termsOf(was), termsOf(is));
