import type { MetadataPatch } from '../domain/leases/marks.ts';
import type { OwnerResource } from '../domain/owners/kinds/all.ts';
import type { PodRef } from '../domain/snapshots/types.ts';
import type { Json } from '../lib/json.ts';

export interface Scope {
  resource: 'pods' | 'nodes' | 'events' | 'poddisruptionbudgets' | OwnerResource;
  /** Absent for every namespace. */
  namespace?: string;
  fieldSelector?: string;
  labelSelector?: string;
  /** A list may then be a moment old, and spares etcd. */
  fromCache?: boolean;
}

export interface ListPage {
  items: Json[];
  resourceVersion: string;
  next?: string;
}

export interface WatchEvent {
  type: string;
  object: Json;
}

export interface KubeUser {
  username: string;
  uid?: string;
  groups: string[];
  extra: Json;
}

/** With no namespace it is asked across the cluster. */
export interface Access {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  name?: string;
  namespace?: string;
}

/** All that podvigil ever asks of Kubernetes. Every call has a deadline, and fails with a `KubeError`. */
export interface Cluster {
  ping(): Promise<void>;
  /** Fails with a 404 for a resource whose CRD the cluster lacks. */
  list(scope: Scope, limit: number, next?: string, signal?: AbortSignal): Promise<ListPage>;
  /** Resolves once the watch is open. It ends by itself after a while, and throws if it stalls instead. */
  watch(scope: Scope, resourceVersion: string, signal: AbortSignal): Promise<AsyncIterable<WatchEvent[]>>;
  /** Undefined for a 404. */
  getPod(namespace: string, name: string): Promise<Json | undefined>;
  getNode(name: string): Promise<Json | undefined>;
  getJob(namespace: string, name: string): Promise<Json | undefined>;
  /** That pod, in the state that was judged, or a 409. There is no way to delete by name alone. */
  deletePod(pod: PodRef, resourceVersion: string, force: boolean): Promise<void>;
  patchPod(pod: PodRef, resourceVersion: string, patch: MetadataPatch): Promise<void>;
  readLog(pod: PodRef, options: { container: string; previous: boolean; lines: number }): Promise<string>;
  createEvent(namespace: string, event: Json): Promise<void>;
  /** Undefined for a token that is not valid, or not meant for this audience. */
  reviewToken(token: string, audience: string): Promise<KubeUser | undefined>;
  reviewAccess(user: KubeUser, access: Access): Promise<boolean>;
}
