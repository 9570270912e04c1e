import { type Json, object, objects, time } from '../../lib/json.ts';
import { compareText } from '../../lib/text.ts';
import { earliest, SECOND } from '../../lib/time.ts';
import type { Condition, NodeSnapshot } from '../snapshots/types.ts';
import { describeProblem, problemIn } from './node-problems.ts';
import { noticeNamed } from './notices.ts';
import { projectCondition, whole, word } from './project-common.ts';

const TROUBLES = new Set(['MemoryPressure', 'DiskPressure', 'PIDPressure', 'VMEventScheduled']);
export const MAX_PROBLEMS = 8;
const GKE_MAINTENANCE = 'cloud.google.com/active-node-maintenance';

/** AKS has one condition for everything from a pause to a spot loss, and only its message says which. */
function troubleIn({ type, holds, message }: Condition): string[] {
  const scheduled = type === 'VMEventScheduled' && `${message?.match(/^(\w+) Scheduled/)?.[1]}Scheduled`;
  if (holds && scheduled && noticeNamed(scheduled)) return [scheduled];
  return holds && (TROUBLES.has(type) || noticeNamed(type)) ? [type] : [];
}

/** The cluster autoscaler writes the time, in seconds, as its taint's value. */
function drainBeganAt({ key, value, timeAdded }: Json): number | undefined {
  if (key === 'ToBeDeletedByClusterAutoscaler') return (whole(value) ?? 0) * SECOND || undefined;
  return key === 'node.kubernetes.io/unschedulable' ? time(timeAdded) : undefined;
}

export const problemOf = (node: NodeSnapshot | undefined): string | undefined =>
  node?.problems?.map(describeProblem)[0];

export const nodeNameOf = (raw: Json): string => word(object(raw.metadata).name) ?? '';

/** Leaves out heartbeat times, so that a heartbeat changes nothing. */
export function projectNode(raw: Json): NodeSnapshot {
  const metadata = object(raw.metadata);
  const spec = object(raw.spec);
  const status = object(raw.status);
  const conditions = objects(status.conditions).map((each) => projectCondition(each, []));
  const problems = objects(status.conditions)
    .flatMap((each) => problemIn(each) ?? [])
    .sort((a, b) => Number(!a.kills) - Number(!b.kills) || compareText(a.type, b.type))
    .slice(0, MAX_PROBLEMS);
  return {
    uid: word(metadata.uid),
    createdAt: time(metadata.creationTimestamp),
    deleting: word(metadata.deletionTimestamp) !== undefined || undefined,
    cordoned: spec.unschedulable === true || undefined,
    drainingSince: earliest(...objects(spec.taints).map(drainBeganAt)),
    bootId: word(object(status.nodeInfo).bootID),
    providerId: word(spec.providerID),
    ready: conditions.find(({ type }) => type === 'Ready'),
    troubles: [
      ...conditions.flatMap(troubleIn),
      ...(object(metadata.labels)[GKE_MAINTENANCE] === 'ONGOING' ? [GKE_MAINTENANCE] : []),
    ].sort(),
    problems: problems.length > 0 ? problems : undefined,
    taints: objects(spec.taints)
      .map(({ key, effect }) => ({ key: word(key) ?? '', evicts: effect === 'NoExecute' }))
      .sort((a, b) => compareText(a.key, b.key) || Number(a.evicts) - Number(b.evicts)),
  };
}
