import { isSameJson } from '../../lib/json.ts';
import { DAY, SECOND } from '../../lib/time.ts';
import { mergeNode, noNodeFacts } from '../facts/merge-node.ts';
import type { NodeFacts, NodeObservation } from '../facts/types.ts';

export interface NodeRecord {
  facts: NodeFacts;
  dueAt?: number;
  expiresAt?: number;
}

export interface NodeSummary {
  name: string;
  digest: string;
  down: boolean;
}

/** The index of a node's pods lags, so they are judged a second time after this. */
const INDEX_CATCHES_UP = 3 * SECOND;

/** Undefined when the observation adds nothing. */
export function withObservation(
  record: NodeRecord | undefined,
  observation: NodeObservation,
  now: number,
): NodeRecord | undefined {
  const facts = mergeNode(record?.facts ?? noNodeFacts(observation.name), observation);
  if (isSameJson(facts, record?.facts)) return undefined;
  return { facts, dueAt: now + INDEX_CATCHES_UP, expiresAt: facts.newest?.node ? undefined : now + DAY };
}
