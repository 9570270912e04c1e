import { mergeNode, noNodeFacts } from '../domain/facts/merge-node.ts';
import { type NodeSnapshotObservation, observeNode, observeNodeGone } from '../domain/facts/observe.ts';
import { resourceVersionOf } from '../domain/facts/project-common.ts';
import type { NodeFacts, NodeObservation } from '../domain/facts/types.ts';
import type { NodeRecord } from '../domain/records.ts';
import { hasKubeStatus } from '../lib/errors.ts';
import { isSameJson } from '../lib/json.ts';
import { DAY, MINUTE, SECOND } from '../lib/time.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Deps } from './deps.ts';
import { readStatus } from './status.ts';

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

export async function readNodeLive(deps: Deps, name: string): Promise<NodeSnapshotObservation> {
  const [raw, status] = await Promise.all([deps.cluster.getNode(name), readStatus(deps)]);
  // A 404 has no version, so any snapshot outranks it.
  const stamp = {
    epoch: status.beat?.epoch ?? 0,
    rv: raw ? resourceVersionOf(raw) : '0',
    at: deps.clock.now(),
  };
  return raw ? observeNode(raw, stamp) : observeNodeGone(name, stamp);
}

const notBefore = new WeakMap<Cluster, number>();

/** A node with no record is unknown, not gone, until a GET says 404. */
export async function readNode(deps: Deps, name: string | undefined): Promise<NodeFacts | undefined> {
  if (!name) return undefined;
  const { store, cluster, clock, log } = deps;
  const mayAsk = (record: NodeRecord | undefined) =>
    !record?.facts.newest && clock.now() >= (notBefore.get(cluster) ?? 0);
  const known = await store.nodes.get(name);
  if (!mayAsk(known)) return known?.facts;

  const { after } = await store.nodes.update(name, async (record) => {
    if (!mayAsk(record)) return undefined;
    try {
      return withObservation(record, await readNodeLive(deps, name), clock.now());
    } catch (error) {
      log.debug('cannot read a node', { node: name }, error);
      notBefore.set(cluster, clock.now() + (hasKubeStatus(error, 403) ? 5 * MINUTE : 5 * SECOND));
      return undefined;
    }
  });
  return after?.facts;
}
