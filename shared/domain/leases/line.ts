import type { PodName } from '../facts/types.ts';
import type { PodPlacement, PodSummary } from '../records/pod.ts';
import type { Ticket, Wanted } from '../records/ticket.ts';
import { matches } from '../settings/selector.ts';

/** Who in a pool's line may take a slot now. */

/** A pod that can take work, and how many more leases. */
export interface Vacancy {
  pod: PodSummary;
  slots: number;
}

/** A slot that is kept for a ticket. */
export interface Turn {
  ticket: Ticket;
  uid: string;
}

export const suits = (
  { namespace, namespaces, selector, exclude }: Wanted,
  pod: PodPlacement & PodName,
): boolean =>
  (!namespace || pod.namespace === namespace) &&
  (!namespaces || namespaces.includes(pod.namespace)) &&
  (!selector || matches(selector, pod.labels)) &&
  !exclude?.some((name) => name === pod.name || name === `${pod.namespace}/${pod.name}`);

/**
 * Gives each ticket in turn the first free slot that it can use. One that can use none is passed over, and so blocks
 * nobody. `slotsOn` is for a ticket that names its pod, which need not be ready.
 */
export function assignTurns(
  line: Iterable<Ticket>,
  vacancies: readonly Vacancy[],
  slotsOn: (uid: string) => number,
): Turn[] {
  const turns: Turn[] = [];
  const taken = new Map<string, number>();
  const hasRoom = (uid: string, slots: number) => (taken.get(uid) ?? 0) < slots;
  /** For each kind of request, the vacancies before this one are of no use. */
  const searchedTo = new Map<string, number>();

  function find(ticket: Ticket): string | undefined {
    if (ticket.uid) return hasRoom(ticket.uid, slotsOn(ticket.uid)) ? ticket.uid : undefined;
    if (vacancies.length === 0) return undefined;
    const { namespace = '', namespaces, selector, exclude } = ticket;
    const kind =
      namespaces || selector || exclude
        ? JSON.stringify([namespace, namespaces, selector, exclude])
        : namespace;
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
