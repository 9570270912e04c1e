import { compareText } from '../../lib/text.ts';
import type { KubeEvent } from '../facts/types.ts';
import { bestOf, compareVersions } from '../facts/version.ts';
import { conditionEvents } from './events.ts';
import type { OwnerFacts, OwnerObservation, OwnerRef, OwnerSnapshot, WatchedKind } from './types.ts';

const MAX_EVENTS = 12;

export const noOwnerFacts = (owner: OwnerRef): OwnerFacts => ({ ...owner, objects: {}, events: [] });

const byTime = (a: KubeEvent, b: KubeEvent) => a.at - b.at || compareText(a.message, b.message);

export const latestEvents = <T extends KubeEvent>(events: T[], keyOf = ({ id }: T) => id): T[] =>
  bestOf(events, MAX_EVENTS, keyOf, (a, b) => byTime(a, b) || compareText(a.id, b.id));

/** Order-free, like the merge of a pod. */
export function mergeOwner(facts: OwnerFacts, observation: OwnerObservation): OwnerFacts {
  if (observation.type === 'owner-event') {
    const { event, newestPod } = observation;
    const pods = [facts.newestPod, newestPod].filter((pod) => pod !== undefined);
    return {
      ...facts,
      events: latestEvents([...facts.events, ...(event ? [event] : [])]),
      newestPod: pods.sort((a, b) => b.createdAt - a.createdAt || compareText(a.uid, b.uid))[0],
    };
  }
  const { kind, stamp, snapshot, digest, gone } = observation;
  const [known, seen] = [facts.objects[kind], { ...stamp, snapshot, digest, gone }];
  const isNewer = !known || (compareVersions(stamp, known) || Number(!!gone) - Number(!!known.gone)) > 0;
  const [newer, older] = isNewer ? [seen, known] : [known, seen];
  return {
    ...facts,
    objects: { ...facts.objects, [kind]: { ...newer, snapshot: newer.snapshot ?? older?.snapshot } },
    events: latestEvents([...facts.events, ...(snapshot ? conditionEvents(snapshot) : [])]),
  };
}

export const existing = ({ objects }: OwnerFacts, kind: WatchedKind): OwnerSnapshot | undefined =>
  objects[kind]?.gone ? undefined : objects[kind]?.snapshot;
