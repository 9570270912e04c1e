import { mergePod } from '../domain/facts/merge-pod.ts';
import { observePod, observePodMissing, type PodSnapshotObservation } from '../domain/facts/observe.ts';
import { resourceVersionOf } from '../domain/facts/project-common.ts';
import type { PodFacts, PodRef } from '../domain/facts/types.ts';
import { SECOND } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './enqueue.ts';
import { readStatus } from './status.ts';

/** Live reads: the store proposes and the cluster confirms. */

/** The watcher's own report of a delete says more than a 404 does, so it gets a head start. */
const WATCHER_HEAD_START = 5 * SECOND;

/** Whichever pod bears the name right now. */
export async function readPodLive(
  deps: Deps,
  { namespace, name }: Omit<PodRef, 'uid'>,
): Promise<PodSnapshotObservation | undefined> {
  const [raw, status] = await Promise.all([deps.cluster.getPod(namespace, name), readStatus(deps)]);
  return (
    raw &&
    observePod(
      raw,
      { epoch: status.beat?.epoch ?? 0, rv: resourceVersionOf(raw), at: deps.clock.now() },
      deps.config.pools,
    )
  );
}

/** The facts with a live read on top. Whatever the versions say, what was just read is the truth. */
export function withLiveRead(facts: PodFacts, snapshot: PodSnapshotObservation): PodFacts {
  const { stamp, pod, digest } = snapshot;
  const merged = digest === facts.newest?.digest ? facts : mergePod(facts, snapshot);
  return { ...merged, newest: { ...stamp, pod, digest }, tombstone: undefined };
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
