import { compareText } from '../../lib/text.ts';
import type { NodeFacts } from '../snapshots/facts.ts';
import type { NodeObservation, NodeProblem, NodeSnapshot, Stamp } from '../snapshots/types.ts';
import { bestOf, compareStamps } from '../snapshots/version.ts';
import { instanceOf } from './instances.ts';
import { mergeEvents } from './merge-pod.ts';
import { noticesOn } from './notices.ts';
import { MAX_PROBLEMS } from './project-node.ts';

const MAX_CHANGES = 8;
const MAX_BOOTS = 4;
const MAX_NOTICES = 4;
const MAX_INSTANCES = 4;

export const noNodeFacts = (name: string): NodeFacts => ({ name, changes: [], boots: [], events: [] });

/** Order-free, like the merge of a pod. */
export function mergeNode(facts: NodeFacts, observation: NodeObservation): NodeFacts {
  if (observation.type === 'node-event')
    return { ...facts, events: mergeEvents(facts.events, observation.event) };
  const { stamp, node, digest } = observation;
  const changes = [...facts.changes, ...changeIn(node, stamp)];
  const boots = node ? [...facts.boots, { ...stamp, uid: node.uid, bootId: node.bootId }] : facts.boots;
  const notices = [
    ...(facts.notices ?? []),
    ...noticesOn(node).flatMap(({ reason, doomed }) =>
      doomed ? { ...stamp, reason, bootId: node?.bootId } : [],
    ),
  ];
  const problems = [...(facts.problems ?? []), ...(node?.problems ?? [])];
  return {
    ...facts,
    newest:
      facts.newest && compareStamps(facts.newest, stamp) >= 0 ? facts.newest : { ...stamp, node, digest },
    changes: bestOf(changes, MAX_CHANGES, ({ status, at }) => `${status} ${at}`, compareStamps),
    boots: firstSeen(boots, ({ uid, bootId }) => `${uid} ${bootId}`).slice(-MAX_BOOTS),
    drains: bestOf(
      [
        ...(facts.drains ?? []),
        ...(node
          ? [{ ...stamp, cordoned: node.cordoned, deleting: node.deleting, taints: node.taints }]
          : []),
      ],
      MAX_CHANGES,
      ({ epoch, rv }) => `${epoch} ${rv}`,
      compareStamps,
    ),
    problems: problems.length > 0 ? bestOf(problems, MAX_PROBLEMS, problemKey, compareProblems) : undefined,
    instances: withInstance(facts.instances, node),
    notices:
      notices.length > 0
        ? firstSeen(notices, ({ reason, bootId }) => `${reason} ${bootId}`).slice(-MAX_NOTICES)
        : undefined,
  };
}

const problemKey = ({ type, detail, since, kills }: NodeProblem) => `${type} ${detail} ${since} ${kills}`;
const compareProblems = (a: NodeProblem, b: NodeProblem) =>
  (a.since ?? 0) - (b.since ?? 0) || compareText(problemKey(a), problemKey(b));

function withInstance(known: NodeFacts['instances'], node: NodeSnapshot | undefined): NodeFacts['instances'] {
  const id = instanceOf(node);
  if (!id) return known;
  const since = Math.min(node?.createdAt ?? 0, known?.find((each) => each.id === id)?.since ?? Infinity);
  return [...(known ?? []).filter((each) => each.id !== id), { id, since }]
    .sort((a, b) => a.since - b.since || compareText(a.id, b.id))
    .slice(-MAX_INSTANCES);
}

function changeIn(node: NodeSnapshot | undefined, stamp: Stamp): NodeFacts['changes'] {
  if (!node) return [{ ...stamp, status: 'gone' }];
  return node.ready
    ? [{ ...stamp, at: node.ready.at ?? stamp.at, status: node.ready.holds ? 'up' : 'down' }]
    : [];
}

const firstSeen = <T extends Stamp>(items: T[], keyOf: (item: T) => string) =>
  bestOf(
    items,
    items.length,
    keyOf,
    (a, b) => compareStamps(b, a) || compareText(keyOf(a), keyOf(b)),
  ).reverse();
