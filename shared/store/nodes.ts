import { problemOf } from '../domain/facts/project-node.ts';
import type { NodeRecord, NodeSummary } from '../domain/records/node.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { Query, summaryIn } from './query.ts';

const NODES = 'nodes';

function indexKeys({ facts: { name, newest }, dueAt, expiresAt }: NodeRecord): IndexKeys {
  const summary: NodeSummary | undefined = newest?.node && {
    name,
    digest: newest.digest,
    down: newest.node.ready?.holds === false,
    problem: problemOf(newest.node),
    createdAt: newest.node.createdAt,
  };
  return { list: summary && { partition: NODES, sort: name, summary }, dueAt, expiresAt };
}

/** Nodes, by name. */
export const nodeStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'node', indexKeys }), {
    existing: () => new Query(context, 'list', NODES, summaryIn<NodeSummary>),
  });
