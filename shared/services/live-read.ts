import type { LiveRead } from '../domain/facts/observe.ts';
import { observePod, type PodSnapshotObservation } from '../domain/facts/observe.ts';
import { resourceVersionOf } from '../domain/facts/project-common.ts';
import type { Config } from '../domain/settings/types.ts';
import type { PodName } from '../domain/snapshots/types.ts';
import { KubeError } from '../lib/errors.ts';
import type { Json } from '../lib/json.ts';
import type { Deps } from './deps.ts';

/** Reads a pod from the API server, to confirm what the table says of it. */

/** Whichever pod bears the name right now. */
export async function readPodLive(
  deps: Deps,
  { namespace, name }: PodName,
): Promise<PodSnapshotObservation | undefined> {
  const raw = await deps.cluster.getPod(namespace, name);
  return raw && observeLive(deps, raw);
}

/** An object that was read before, and has not changed, is not projected again. */
const observed = new WeakMap<Json, { config: Config; snapshot: PodSnapshotObservation }>();

export async function observeLive(
  { status, clock, config }: Deps,
  raw: Json,
): Promise<PodSnapshotObservation> {
  const { heartbeat } = await status.read();
  const stamp = { epoch: heartbeat?.epoch ?? 0, rv: resourceVersionOf(raw), at: clock.now() };
  const last = observed.get(raw);
  if (last?.config === config && last.snapshot.stamp.epoch === stamp.epoch)
    return { ...last.snapshot, stamp };
  const snapshot = observePod(raw, stamp, config.pools);
  observed.set(raw, { config, snapshot });
  return snapshot;
}

/** For a caller that can do without the API server. */
export const tryReadPodLive = (deps: Deps, pod: PodName): Promise<LiveRead> =>
  readPodLive(deps, pod).then(
    (snapshot) => (snapshot ? { status: 'found', snapshot } : { status: 'missing' }),
    (error) => (error instanceof KubeError ? { status: 'unreachable' } : Promise.reject(error)),
  );
