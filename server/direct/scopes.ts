import { podRefOf, projectPod } from '../../shared/domain/facts/project-pod.ts';
import { WATCHED_KINDS } from '../../shared/domain/owners/kinds/all.ts';
import { keepsReplicas } from '../../shared/domain/owners/links.ts';
import { runnerOf } from '../../shared/domain/runners/all.ts';
import type { PodName } from '../../shared/domain/snapshots/types.ts';
import { type Json, object } from '../../shared/lib/json.ts';
import type { Scope } from '../../shared/ports/cluster.ts';

/** What has to be read about one pod or Job. */

export interface Target extends PodName {
  kind: 'Pod' | 'Job';
}

const named = (resource: Scope['resource'], name: string, namespace?: string): Scope => ({
  resource,
  namespace,
  fieldSelector: `metadata.name=${name}`,
});

export const eventsOf = (namespace: string, kind: string, name: string): Scope => ({
  resource: 'events',
  namespace,
  fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${name}`,
});

const workloadsOf = (namespace: string, uid: string): Scope => ({
  resource: 'workloads',
  namespace,
  labelSelector: `kueue.x-k8s.io/job-uid=${uid}`,
});

function ofObject(namespace: string, kind: string, name: string): Scope[] {
  const watched = kind === 'Job' || kind === 'EphemeralRunner' ? [WATCHED_KINDS[kind].resource] : [];
  return [eventsOf(namespace, kind, name), ...watched.map((resource) => named(resource, name, namespace))];
}

export const scopesOfTarget = ({ namespace, kind, name }: Target): Scope[] => ofObject(namespace, kind, name);

/** Only a Job with a selector of its own making lacks the label that names it. */
export function podsOf({ kind, namespace, name }: Target, job: Json | undefined): Scope {
  if (kind === 'Pod') return named('pods', name, namespace);
  const { manualSelector, template } = object(job?.spec);
  const labels = manualSelector ? object(object(object(template).metadata).labels) : { 'job-name': name };
  const labelSelector = Object.entries(labels)
    .map((pair) => pair.join('='))
    .join();
  return { resource: 'pods', namespace, labelSelector };
}

/** What else bears on an object that was read. */
export function scopesAround(resource: Scope['resource'], raw: Json): Scope[] {
  const { uid, namespace, name } = podRefOf(raw);
  if (resource === 'jobs') return [workloadsOf(namespace, uid)];
  if (resource !== 'pods') return [];
  const pod = projectPod(raw, []);
  const { owner, node, labels, claims = [], podGroup } = pod;
  const owners = [
    { kind: 'Pod', name },
    owner && !keepsReplicas(owner.kind) && owner,
    runnerOf(labels)?.jobIsOn?.(pod),
    ...(node ? [] : claims.map((claim) => ({ kind: 'PersistentVolumeClaim', name: claim }))),
    !node && podGroup && { kind: 'PodGroup', name: podGroup },
  ];
  return [
    ...owners.flatMap((each) => (each ? ofObject(namespace, each.kind, each.name) : [])),
    ...(node ? [named('nodes', node), eventsOf('default', 'Node', node)] : []),
    ...('kueue.x-k8s.io/managed' in labels ? [workloadsOf(namespace, uid)] : []),
  ];
}
