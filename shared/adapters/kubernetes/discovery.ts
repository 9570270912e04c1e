import { LRUCache } from 'lru-cache';
import { kindOfResource, WATCHED_KINDS } from '../../domain/owners/kinds/all.ts';
import { KubeError } from '../../lib/errors.ts';
import type { Json } from '../../lib/json.ts';
import { object, objects, string } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import type { Scope } from '../../ports/cluster.ts';

/** Finds the path under which a resource is served. All namespaces share one answer, so a missing CRD costs one request. */
export function discovery(readGroups: () => Promise<Json>) {
  const cache = new LRUCache<string, Json>({ max: 1, ttl: 10 * SECOND, fetchMethod: readGroups });
  return async (resource: Scope['resource']): Promise<string> => {
    if (resource === 'poddisruptionbudgets') return '/apis/policy/v1';
    const kind = kindOfResource(resource);
    if (!kind) return '/api/v1';
    if (kind === 'Job') return '/apis/batch/v1';
    const { group } = WATCHED_KINDS[kind];
    const served = objects((await cache.fetch('groups'))?.groups).find(({ name }) => name === group);
    const version = string(object(served?.preferredVersion).groupVersion);
    if (!version) throw new KubeError(`the cluster has no API group ${group}`, 404);
    return `/apis/${version}`;
  };
}
