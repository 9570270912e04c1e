import { DAY } from '../../lib/time.ts';
import { instanceOf } from '../facts/instances.ts';
import type { NodeFacts } from '../snapshots/facts.ts';

/** Leads from an EC2 instance's id to its node. */
export interface InstanceRecord {
  node: string;
  expiresAt?: number;
}

/** A notice may be read after its node has gone, and still explain the pods that went with it. */
const KEPT_FOR = DAY;

/** The records that a change of a node's facts calls for, by instance id. */
export function changedInstances(
  before: NodeFacts | undefined,
  after: NodeFacts,
  now: number,
): [string, InstanceRecord][] {
  const [was, is] = [instanceOf(before?.newest?.node), instanceOf(after.newest?.node)];
  const isNew = (id: string) => !before?.instances?.some((known) => known.id === id);
  return (after.instances ?? [])
    .filter(({ id }) => isNew(id) || (id === was) !== (id === is))
    .map(({ id }) => [id, { node: after.name, expiresAt: id === is ? undefined : now + KEPT_FOR }]);
}
