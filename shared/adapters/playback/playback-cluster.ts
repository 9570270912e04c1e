import { podRefOf } from '../../domain/facts/project-pod.ts';
import type { MetadataPatch } from '../../domain/leases/marks.ts';
import type { PodRef } from '../../domain/snapshots/types.ts';
import { KubeError } from '../../lib/errors.ts';
import { type Json, object, string } from '../../lib/json.ts';
import { iso } from '../../lib/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Cluster, Scope, WatchEvent } from '../../ports/cluster.ts';

const RESOURCES: Record<string, Scope['resource']> = {
  Pod: 'pods',
  Node: 'nodes',
  Event: 'events',
  Job: 'jobs',
  PodDisruptionBudget: 'poddisruptionbudgets',
  Workload: 'workloads',
  EphemeralRunner: 'ephemeralrunners',
};
const CHANGES_KEPT = 20_000;

const keyOf = (resource: string, namespace: string | undefined, name: unknown) =>
  `${resource}/${namespace ?? ''}/${name}`;

function isIn(scope: Scope, raw: Json): boolean {
  return (
    RESOURCES[String(raw.kind)] === scope.resource &&
    (!scope.namespace || object(raw.metadata).namespace === scope.namespace)
  );
}

/** Stands where the API server would, holding whatever is played into it, so that the real watcher runs on it. */
export class PlaybackCluster implements Cluster {
  /** By `NAMESPACE/NAME`. A recording holds none. */
  readonly logs = new Map<string, string>();
  readonly #clock: Clock;
  readonly #objects = new Map<string, Json>();
  readonly #reaped = new Set<string>();
  readonly #waiting = new Set<() => void>();
  #changes: WatchEvent[] = [];
  #version = 1;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  play(type: string, raw: Json): void {
    const resource = RESOURCES[String(raw.kind)];
    const metadata = object(raw.metadata);
    if (!resource || this.#reaped.has(String(metadata.uid))) return;
    // A filtered watch reports a pod that left its selector as deleted, though it lives on.
    const hasOnlyLeft =
      resource === 'pods' &&
      type === 'DELETED' &&
      !metadata.deletionTimestamp &&
      /^(Running|Pending)$/.test(String(object(raw.status).phase));
    if (hasOnlyLeft) return;

    const stamped = { ...raw, metadata: { ...metadata, resourceVersion: String(++this.#version) } };
    const key = keyOf(resource, string(metadata.namespace), metadata.name);
    if (type === 'DELETED') this.#objects.delete(key);
    else this.#objects.set(key, stamped);
    if (this.#changes.push({ type, object: stamped }) > 2 * CHANGES_KEPT)
      this.#changes = this.#changes.slice(-CHANGES_KEPT);
    for (const wake of this.#waiting) wake();
  }

  async ping(): Promise<void> {}

  async list(scope: Scope, limit: number) {
    // One page, since there is no snapshot to page through. A limit of 1 only asks for the version.
    return {
      items: limit === 1 ? [] : [...this.#objects.values()].filter((raw) => isIn(scope, raw)),
      resourceVersion: String(this.#version),
    };
  }

  async watch(scope: Scope, resourceVersion: string, signal: AbortSignal) {
    return this.#follow(scope, Number(resourceVersion), signal);
  }

  async *#follow(scope: Scope, from: number, signal: AbortSignal): AsyncGenerator<WatchEvent[]> {
    let wake = () => {};
    const listener = () => wake();
    this.#waiting.add(listener);
    signal.addEventListener('abort', listener);
    try {
      for (let seen = from; !signal.aborted; ) {
        const behind = this.#version - seen;
        if (behind > this.#changes.length) throw new KubeError('too old resource version', 410);
        if (behind <= 0)
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        else {
          seen = this.#version;
          yield [
            ...this.#changes.slice(-behind).filter((change) => isIn(scope, change.object)),
            { type: 'BOOKMARK', object: { metadata: { resourceVersion: String(seen) } } },
          ];
        }
      }
    } finally {
      this.#waiting.delete(listener);
      signal.removeEventListener('abort', listener);
    }
  }

  async getPod(namespace: string, name: string) {
    return this.#objects.get(keyOf('pods', namespace, name));
  }

  /** A recording that never mentions a node says nothing of it, which is not the same as a 404. */
  async getNode(name: string) {
    return this.#objects.get(keyOf('nodes', undefined, name)) ?? { metadata: { name } };
  }

  async getJob(namespace: string, name: string) {
    return this.#objects.get(keyOf('jobs', namespace, name));
  }

  #podAt({ namespace, name, uid }: PodRef, resourceVersion: string): Json {
    const raw = this.#objects.get(keyOf('pods', namespace, name));
    if (!raw) throw new KubeError('not found', 404);
    if (podRefOf(raw).uid !== uid || object(raw.metadata).resourceVersion !== resourceVersion)
      throw new KubeError('the precondition failed', 409);
    return raw;
  }

  async deletePod(pod: PodRef, resourceVersion: string): Promise<void> {
    const raw = this.#podAt(pod, resourceVersion);
    const metadata = object(raw.metadata);
    this.play('DELETED', {
      ...raw,
      metadata: { ...metadata, deletionTimestamp: iso(this.#clock.now()), deletionGracePeriodSeconds: 0 },
    });
    this.#reaped.add(pod.uid);
  }

  /** The patch lasts until the recording next mentions the pod. */
  async patchPod(pod: PodRef, resourceVersion: string, patch: MetadataPatch): Promise<void> {
    const raw = this.#podAt(pod, resourceVersion);
    const metadata = object(raw.metadata);
    const merged = (part: keyof MetadataPatch) =>
      Object.fromEntries(
        Object.entries({ ...object(metadata[part]), ...patch[part] }).filter(([, value]) => value !== null),
      );
    this.play('MODIFIED', {
      ...raw,
      metadata: { ...metadata, labels: merged('labels'), annotations: merged('annotations') },
    });
  }

  async readLog({ namespace, name }: PodRef): Promise<string> {
    const log = this.logs.get(`${namespace}/${name}`);
    if (log === undefined) throw new KubeError('a recording holds no logs', 404);
    return log;
  }

  async reviewToken(): Promise<undefined> {}

  async reviewAccess(): Promise<boolean> {
    return false;
  }

  async createEvent(namespace: string, event: Json): Promise<void> {
    this.play('ADDED', { ...event, kind: 'Event', metadata: { ...object(event.metadata), namespace } });
  }
}
