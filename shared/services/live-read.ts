import { observePod, observePodMissing, type PodSnapshotObservation } from '../domain/facts/observe.ts';
import { resourceVersionOf } from '../domain/facts/project-common.ts';
import type { PodFacts, PodName } from '../domain/facts/types.ts';
import { KubeError } from '../lib/errors.ts';
import type { Json } from '../lib/json.ts';
import { SECOND } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './enqueue.ts';

/** Reads a pod from the API server, to confirm what the table says of it. */

/** The watcher's own report of a delete says more than a 404 does, so it gets a head start. */
const WATCHER_HEAD_START = 5 * SECOND;

/** Whichever pod bears the name right now. */
export async function readPodLive(
  deps: Deps,
  { namespace, name }: PodName,
): Promise<PodSnapshotObservation | undefined> {
  const raw = await deps.cluster.getPod(namespace, name);
  return raw && observeLive(deps, raw);
}

export async function observeLive(
  { status, clock, config }: Deps,
  raw: Json,
): Promise<PodSnapshotObservation> {
  const { beat } = await status.read();
  return observePod(
    raw,
    { epoch: beat?.epoch ?? 0, rv: resourceVersionOf(raw), at: clock.now() },
    config.pools,
  );
}

/** A live read that contradicts the table becomes an observation. */
export async function reportLiveRead(
  deps: Deps,
  facts: PodFacts,
  snapshot: PodSnapshotObservation | undefined,
): Promise<void> {
  if (snapshot?.ref.uid === facts.uid) {
    if (snapshot.digest !== facts.newest?.digest) await enqueue(deps, 'observations', snapshot);
    return;
  }
  const now = deps.clock.now();
  await enqueue(deps, 'observations', observePodMissing(facts, now), now + WATCHER_HEAD_START);
}

export type LiveRead =
  { status: 'found'; snapshot: PodSnapshotObservation } | { status: 'missing' | 'unreachable' };

/** For a caller that can do without the API server. */
export const tryReadPodLive = (deps: Deps, pod: PodName): Promise<LiveRead> =>
  readPodLive(deps, pod).then(
    (snapshot) => (snapshot ? { status: 'found', snapshot } : { status: 'missing' }),
    (error) => (error instanceof KubeError ? { status: 'unreachable' } : Promise.reject(error)),
  );
