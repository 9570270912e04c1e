import { digest } from '../../../lib/digest.ts';
import type { Json } from '../../../lib/json.ts';
import { word } from '../../facts/project-common.ts';
import { podRefOf } from '../../facts/project-pod.ts';
import { patternsIn } from '../../secrets/mask.ts';
import type { Pool } from '../../settings/types.ts';
import type { OwnerObservation, WatchedKind } from '../../snapshots/owners.ts';
import type { Stamp } from '../../snapshots/types.ts';
import { ownerRef } from '../links.ts';
import { EPHEMERAL_RUNNER } from './ephemeral-runner.ts';
import { JOB } from './job.ts';
import type { OwnerKind } from './kind.ts';
import { WORKLOAD } from './workload.ts';

export const WATCHED_KINDS = {
  Job: JOB,
  Workload: WORKLOAD,
  EphemeralRunner: EPHEMERAL_RUNNER,
} satisfies Record<WatchedKind, OwnerKind>;

export type OwnerResource = (typeof WATCHED_KINDS)[WatchedKind]['resource'];

export const isWatchedKind = (kind: unknown): kind is WatchedKind =>
  typeof kind === 'string' && Object.hasOwn(WATCHED_KINDS, kind);

export const kindOfResource = (resource: string): WatchedKind | undefined =>
  Object.keys(WATCHED_KINDS)
    .filter(isWatchedKind)
    .find((kind) => WATCHED_KINDS[kind].resource === resource);

/** One observation for each owner that the object speaks of. */
export function observeOwner(
  kind: WatchedKind,
  raw: Json,
  stamp: Stamp,
  pools: readonly Pool[],
  gone?: true,
): OwnerSnapshotObservation[] {
  const { uid, namespace, name } = podRefOf(raw);
  const { project, about }: OwnerKind = WATCHED_KINDS[kind];
  const projected = project(raw, patternsIn(pools, namespace), pools);
  if (!projected) return [];
  const snapshot = { name, ...projected };
  const owners = about?.(raw) ?? [{ uid, kind, name }];
  return owners.map((each) => ({
    type: 'owner',
    owner: ownerRef(namespace, word(each.kind) ?? '', word(each.name) ?? '', word(each.uid)),
    stamp,
    kind,
    snapshot,
    digest: digest(stamp.epoch, snapshot),
    gone,
  }));
}

export type OwnerSnapshotObservation = Extract<OwnerObservation, { type: 'owner' }>;
