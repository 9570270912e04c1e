import type { Verdict } from '../shared/contract.ts';
import type { PodFacts } from '../shared/domain/facts/types.ts';
import { culpritAmong } from '../shared/domain/owners/culprit.ts';
import { eventsAbout } from '../shared/domain/owners/events.ts';
import { withOwners } from '../shared/domain/owners/evidence.ts';
import { controllerOf, linkedOwnersOf } from '../shared/domain/owners/links.ts';
import { placeholderFacts } from '../shared/domain/owners/placeholder.ts';
import type { OwnerFacts } from '../shared/domain/owners/types.ts';
import { append } from './gather.ts';

/** Does for a file what the service does as owners change: finds the culprits and the missing pods. */

export interface PlacedFacts {
  facts: PodFacts;
  position: number;
}

type Owners = ReadonlyMap<string, { facts: OwnerFacts; position: number }>;

/** The pods with their owners' evidence, and a placeholder for each that is missing, in order of first mention. */
export function consultOwners(
  pods: PlacedFacts[],
  owners: Owners,
  verdictOf: (facts: PodFacts) => Verdict,
): PlacedFacts[] {
  const podsOf = new Map<string, PodFacts[]>();
  for (const { facts } of pods) {
    const controller = facts.newest && controllerOf(facts.namespace, facts.newest.pod);
    for (const id of new Set([...linkedOwnersOf(facts), ...(controller ? [controller.id] : [])]))
      if (owners.has(id)) append(podsOf, id, facts);
  }

  const settled = new Map<string, OwnerFacts>();
  const placeholders: PlacedFacts[] = [];
  for (const [id, { facts: owner, position }] of owners) {
    const own = podsOf.get(id) ?? [];
    const judged =
      eventsAbout(owner, 'failure').length > 0 ? own.map((facts) => withOwners(facts, [owner])) : [];
    settled.set(id, {
      ...owner,
      culprit: culpritAmong(judged.map((facts) => ({ facts, verdict: verdictOf(facts) }))),
    });

    const bornAt = ({ newest }: PodFacts) => newest?.pod.createdAt ?? 0;
    const newest = own.toSorted((a, b) => bornAt(b) - bornAt(a))[0];
    const newestPod = newest && { uid: newest.uid, createdAt: bornAt(newest) };
    const missing = placeholderFacts({ ...owner, newestPod }, newest?.newest?.pod);
    if (missing) placeholders.push({ facts: missing, position });
  }
  const consulted = pods.map(({ facts, position }) => ({
    facts: withOwners(
      facts,
      linkedOwnersOf(facts).flatMap((id) => settled.get(id) ?? []),
    ),
    position,
  }));
  return [...consulted, ...placeholders].sort((a, b) => a.position - b.position);
}
