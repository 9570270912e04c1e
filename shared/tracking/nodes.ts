import type { Deps } from '../deps.ts';
import { hasKubeStatus } from '../errors.ts';
import { mergeNode, noNodeFacts } from '../facts/merge-node.ts';
import { type NodeSighting, observeNode, observeNodeGone } from '../facts/observe.ts';
import { resourceVersionOf } from '../facts/project-common.ts';
import type { NodeFacts, NodeObservation } from '../facts/types.ts';
import { isSameJson } from '../json.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { NodeRecord } from '../store/records.ts';
import { DAY, MINUTE, SECOND } from '../time.ts';
import { readStatus } from './freshness.ts';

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

export async function sightNode(deps: Deps, name: string): Promise<NodeSighting> {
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
      return withObservation(record, await sightNode(deps, name), clock.now());
    } catch (error) {
      log.debug('cannot read a node', { node: name }, error);
      notBefore.set(cluster, clock.now() + (hasKubeStatus(error, 403) ? 5 * MINUTE : 5 * SECOND));
      return undefined;
    }
  });
  return after?.facts;
}
