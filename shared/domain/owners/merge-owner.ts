import { compareText } from '../../lib/text.ts';
import type {
  OwnerFacts,
  OwnerObject,
  OwnerObservation,
  OwnerRef,
  OwnerSnapshot,
  WatchedKind,
} from '../snapshots/owners.ts';
import type { KubeEvent, Stamp } from '../snapshots/types.ts';
import { bestOf, compareStamps, compareVersions } from '../snapshots/version.ts';
import { conditionEvents } from './events.ts';

const MAX_EVENTS = 12;

export const noOwnerFacts = (owner: OwnerRef): OwnerFacts => ({ ...owner, objects: {}, events: [] });

const byTime = (a: KubeEvent, b: KubeEvent) => a.at - b.at || compareText(a.message, b.message);

export const latestEvents = <T extends KubeEvent>(events: T[]): T[] =>
  bestOf(
    events,
    MAX_EVENTS,
    ({ id }) => id,
    (a, b) => byTime(a, b) || compareText(a.id, b.id),
  );

const seenAt = ({ epoch, rv, at, lastSeen }: OwnerObject): Stamp => lastSeen ?? { epoch, rv, at };

/** A list that misses an object brings no snapshot, so the newest snapshot is chosen apart from the newest word. */
function mergeObject(known: OwnerObject | undefined, seen: OwnerObject): OwnerObject {
  if (!known) return seen;
  const isNewer =
    (compareVersions(seen, known) || Number(!!seen.gone) - Number(!!known.gone) || seen.at - known.at) > 0;
  const newer = isNewer ? seen : known;
  if (newer.snapshot && !newer.lastSeen) return newer;
  const last = [known, seen]
    .filter(({ snapshot }) => snapshot)
    .sort((a, b) => compareStamps(seenAt(b), seenAt(a)))[0];
  return last ? { ...newer, snapshot: last.snapshot, lastSeen: seenAt(last) } : newer;
}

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
  return {
    ...facts,
    objects: {
      ...facts.objects,
      [kind]: mergeObject(facts.objects[kind], { ...stamp, snapshot, digest, gone }),
    },
    events: latestEvents([...facts.events, ...(snapshot ? conditionEvents(snapshot) : [])]),
  };
}

export const existing = ({ objects }: OwnerFacts, kind: WatchedKind): OwnerSnapshot | undefined =>
  objects[kind]?.gone ? undefined : objects[kind]?.snapshot;
