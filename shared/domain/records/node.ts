import { isSameJson } from '../../lib/json.ts';
import { DAY, earliest, SECOND } from '../../lib/time.ts';
import { mergeNode, noNodeFacts } from '../facts/merge-node.ts';
import type { NodeFacts } from '../snapshots/facts.ts';
import type { NodeObservation } from '../snapshots/types.ts';
import { isDraining } from '../verdict/node-risk.ts';

export interface NodeRecord {
  facts: NodeFacts;
  /** Since when it has been cordoned or marked for removal. */
  drainingSince?: number;
  dueAt?: number;
  expiresAt?: number;
}

export interface NodeSummary {
  name: string;
  digest: string;
  down: boolean;
  problem?: string;
  createdAt?: number;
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
  const drainingSince = isDraining(facts)
    ? earliest(record?.drainingSince ?? now, facts.newest?.node?.drainingSince)
    : undefined;
  return {
    facts,
    drainingSince,
    dueAt: now + INDEX_CATCHES_UP,
    expiresAt: facts.newest?.node ? undefined : now + DAY,
  };
}
