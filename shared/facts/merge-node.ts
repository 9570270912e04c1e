import { mergeEvents } from './merge-pod.ts';
import type { NodeFacts, NodeObservation, NodeSnapshot, Stamp } from './types.ts';
import { bestOf, compareStamps } from './version.ts';

const MOST_CHANGES = 8;
const MOST_BOOTS = 4;

export const noNodeFacts = (name: string): NodeFacts => ({ name, changes: [], boots: [], events: [] });

/** Order-free, like the merge of a pod. */
export function mergeNode(facts: NodeFacts, observation: NodeObservation): NodeFacts {
  if (observation.type === 'node-event')
    return { ...facts, events: mergeEvents(facts.events, observation.event) };
  const { stamp, node, digest } = observation;
  const changes = [...facts.changes, ...changeIn(node, stamp)];
  const boots = node ? [...facts.boots, { ...stamp, uid: node.uid, bootId: node.bootId }] : facts.boots;
  return {
    ...facts,
    newest:
      facts.newest && compareStamps(facts.newest, stamp) >= 0 ? facts.newest : { ...stamp, node, digest },
    changes: bestOf(changes, MOST_CHANGES, ({ status, at }) => `${status} ${at}`, compareStamps),
    boots: firstSightings(boots).slice(-MOST_BOOTS),
  };
}

function changeIn(node: NodeSnapshot | undefined, stamp: Stamp): NodeFacts['changes'] {
  if (!node) return [{ ...stamp, status: 'gone' }];
  return node.ready
    ? [{ ...stamp, at: node.ready.at ?? stamp.at, status: node.ready.holds ? 'up' : 'down' }]
    : [];
}

const firstSightings = (boots: NodeFacts['boots']) =>
  bestOf(
    boots,
    boots.length,
    ({ uid, bootId }) => `${uid} ${bootId}`,
    (a, b) => compareStamps(b, a),
  ).reverse();
