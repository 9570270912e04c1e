import { type Json, object, objects, time } from '../../lib/json.ts';
import { compareText } from '../../lib/text.ts';
import { projectCondition, word } from './project-common.ts';
import type { NodeSnapshot } from './types.ts';

const TROUBLES = new Set([
  'MemoryPressure',
  'DiskPressure',
  'PIDPressure',
  'VMEventScheduled',
  'PreemptionScheduled',
]);

export const nodeNameOf = (raw: Json): string => word(object(raw.metadata).name) ?? '';

/** Leaves out heartbeat times, so that a heartbeat changes nothing. */
export function projectNode(raw: Json): NodeSnapshot {
  const metadata = object(raw.metadata);
  const spec = object(raw.spec);
  const status = object(raw.status);
  const conditions = objects(status.conditions).map(projectCondition);
  return {
    uid: word(metadata.uid),
    createdAt: time(metadata.creationTimestamp),
    deleting: word(metadata.deletionTimestamp) !== undefined || undefined,
    cordoned: spec.unschedulable === true || undefined,
    bootId: word(object(status.nodeInfo).bootID),
    ready: conditions.find(({ type }) => type === 'Ready'),
    troubles: conditions
      .filter(({ type, holds }) => holds && TROUBLES.has(type))
      .map(({ type }) => type)
      .sort(),
    taints: objects(spec.taints)
      .map(({ key, effect }) => ({ key: word(key) ?? '', evicts: effect === 'NoExecute' }))
      .sort((a, b) => compareText(a.key, b.key) || Number(a.evicts) - Number(b.evicts)),
  };
}
